use std::borrow::Cow;

use agentos_sdk::{
    __private::{Content, serde},
    Error, Media, Output, Result, Value, data, json, testing, tool,
};

#[data]
#[serde(rename_all = "camelCase")]
struct Summary {
    word_count: u32,
    first: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    longest: Option<u32>,
    #[serde(rename(serialize = "sent", deserialize = "received"), default)]
    renamed: bool,
    #[serde(skip_serializing)]
    _input_only: bool,
}

#[data]
struct Tree {
    branches: Vec<Tree>,
}

#[derive(serde::Serialize)]
#[serde(crate = "serde")]
struct Schemaless {
    x: u8,
}

#[tool(read)]
fn summarize(text: String) -> Result<Output<Summary>> {
    let first = text.split_whitespace().next().ok_or("no words")?;
    let summary = Summary {
        word_count: text.split_whitespace().count().try_into()?,
        first: Some(first.to_owned()),
        longest: None,
        renamed: true,
        _input_only: true,
    };
    Ok(Output::new(format!("{} words", summary.word_count), summary))
}

type Aliased = std::io::Result<Vec<i32>>;

macro_rules! tools {
    ($($name:ident -> $returned:ty = $value:expr;)*) => {
        $(#[tool(read)] fn $name() -> $returned { $value })*
        agentos_sdk::plugin! { tools: [summarize, $($name),*] }
    };
}

tools! {
    numbers -> Aliased = Ok(vec![1]);
    tree -> Tree = Tree { branches: Vec::new() };
    silent -> Output<Value> = Output::new("", json!([]));
    string -> Result<String> = Ok("text".to_owned());
    borrowed -> &'static str = "text";
    cow -> Cow<'static, str> = "text".into();
    nothing -> Result = Ok(());
    picture -> Media = Media::new("image/png", []);
    pictures -> Vec<Media> = Vec::new();
    any_json -> Value = json!(1);
    schemaless -> Result<Schemaless> = Ok(Schemaless { x: 1 });
    opaque -> impl serde::Serialize = 1;
}

fn schema(tool: &str) -> Option<Value> {
    let manifest = __AGENTOS_PLUGIN.manifest();
    let mut tools = manifest["tools"].as_array().unwrap().iter();
    tools.find(|it| it["name"] == tool).unwrap().get("output").cloned()
}

#[test]
fn schema_describes_how_the_data_serializes() {
    let expected = json!({
        "type": "object",
        "properties": {
            "wordCount": {"type": "integer", "minimum": 0},
            "first": {"type": ["string", "null"]},
            "longest": {"type": ["integer", "null"], "minimum": 0},
            "sent": {"type": "boolean", "default": false},
        },
        "required": ["wordCount", "first", "sent"],
    });
    assert_eq!(schema("summarize"), Some(expected));
}

#[test]
fn plain_value_has_a_schema_through_any_result() {
    assert_eq!(schema("numbers"), Some(json!({"type": "array", "items": {"type": "integer"}})));
}

#[test]
fn recursive_schema_is_self_contained() {
    let tree = json!({
        "type": "object",
        "properties": {"branches": {"type": "array", "items": {"$ref": "#/$defs/Tree"}}},
        "required": ["branches"],
    });
    let mut expected = tree.clone();
    expected["$defs"] = json!({"Tree": tree});
    assert_eq!(schema("tree"), Some(expected));
}

#[test]
fn text_media_and_undescribed_data_have_no_schema() {
    let tools = "string borrowed cow nothing picture pictures any_json schemaless opaque";
    for tool in tools.split(' ') {
        assert_eq!(schema(tool), None, "{tool}");
    }
}

#[test]
fn output_always_has_a_schema_and_sends_its_text_before_its_data() {
    assert_eq!(schema("silent"), Some(json!({})));
    let content = vec![Content::Text(String::new()), Content::Data("[]".to_owned())];
    assert_eq!(__AGENTOS_PLUGIN.call("silent", "{}"), Ok(content));
}

#[test]
fn test_call_shows_the_models_text_and_the_data() {
    let data = json!({"wordCount": 2, "first": "a", "sent": true});
    let call = |text| testing::call::<summarize>(json!({"text": text}));
    assert_eq!(call("a b"), Ok(Output::new("2 words", data)));
    assert_eq!(call(" "), Err(Error::new("no words")));
    assert_eq!(testing::call::<string>(json!({})), Ok(Output::new("text", Value::Null)));
    let only_data = Output::new(r#"{"x":1}"#, json!({"x": 1}));
    assert_eq!(testing::call::<schemaless>(json!({})), Ok(only_data));
}
