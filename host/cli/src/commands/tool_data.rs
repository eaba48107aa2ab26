//! Calls a bundled tool for its data, on behalf of a command that shows it to a person.

use agentos_protocol::{CallId, Failure, ToolName, tool::ToolCall};
use serde_json::Value;

use crate::{
    app::App,
    arguments::CallFlags,
    follow::EventView,
    output::{self, PLAIN, Stream::Stdout},
    render::personal,
};

/// Returns the tool's data. An argument that is null is left out.
async fn call(app: &mut App, tool: &str, mut arguments: Value) -> Result<Value, Failure> {
    arguments.as_object_mut().into_iter().for_each(|all| all.retain(|_, value| !value.is_null()));
    let location = app.location().await?;
    let options = app.call_options(&location, CallFlags::default(), false);
    let calls = vec![ToolCall { id: CallId::random(), tool: ToolName::new(tool), arguments }];
    let mut view = EventView::default().hiding_diffs(true);
    let result = app.batch(&app.scope(), calls, options, &mut view).await?.pop();
    let data = result.map(|result| result.outcome).transpose()?.and_then(|output| output.data);
    data.ok_or_else(|| Failure::failed(format!("{tool} gave no data")))
}

/// Makes a change, prints what was done, and returns the tool's data.
pub(super) async fn change(app: &mut App, tool: &str, arguments: Value) -> Result<Value, Failure> {
    let data = call(app, tool, arguments).await?;
    if app.globals.json {
        output::json(&data)?;
    } else if let Some(sentence) = personal::sentence(tool, &data) {
        Stdout.println(PLAIN, &sentence);
    }
    Ok(data)
}

pub(super) fn warnings(data: &Value) -> impl Iterator<Item = &str> {
    data["warnings"].as_array().into_iter().flatten().filter_map(Value::as_str)
}

/// The items of all the pages that were fetched.
pub(super) struct Listing {
    pub(super) items: Vec<Value>,
    pub(super) has_more: bool,
    /// The last page, less its items.
    pub(super) last_page: Value,
}

/// Follows the tool's `next` until there are `limit` items, or no more.
pub(super) async fn list(
    app: &mut App,
    tool: &str,
    mut arguments: Value,
    limit: usize,
) -> Result<Listing, Failure> {
    let mut items = Vec::new();
    loop {
        let mut page = call(app, tool, arguments.clone()).await?;
        items.extend(page["items"].as_array_mut().into_iter().flat_map(std::mem::take));
        let next = page["next"]["offset"].as_u64();
        if next.is_none() || items.len() >= limit {
            let has_more = next.is_some() || items.len() > limit;
            items.truncate(limit);
            return Ok(Listing { items, has_more, last_page: page });
        }
        arguments["offset"] = next.into();
    }
}

impl Listing {
    /// Prints a line of JSON for each item, or else what `render` makes of them.
    pub(super) fn print(
        &self,
        app: &App,
        if_empty: &str,
        render: impl FnOnce(&[Value]) -> String,
    ) -> Result<(), Failure> {
        match &self.items[..] {
            items if app.globals.json => items.iter().try_for_each(output::json)?,
            [] => output::notice(if_empty),
            items => Stdout.write(&render(items)),
        }
        Ok(())
    }
}
