use serde_json::json;

use super::Plugin;

pub(super) fn check(plugin: &mut Plugin) {
    let path = "facts.md";
    let oslo = "Ana lives in Oslo";
    let bergen = "Ana lives in Bergen";
    let entry = |text: &str| json!({"path": path, "heading": "Facts", "text": text});
    for added in [true, false] {
        let expected = json!({"path": path, "text": oslo, "added": added, "similar": []});
        plugin.check("remember", json!({"text": oslo}), expected);
    }
    plugin.check(
        "remember",
        json!({"text": bergen}),
        json!({"path": path, "text": bergen, "added": true, "similar": [entry(oslo)]}),
    );
    plugin.check("forget", json!({"entry": "Oslo"}), json!({"path": path, "text": oslo}));
    plugin.check(
        "update",
        json!({"entry": "Bergen", "text": oslo}),
        json!({"path": path, "text": oslo, "previous": bergen}),
    );
    let found = json!({"items": [entry(oslo)], "truncated": false});
    plugin.check("search", json!({"query": "oslo"}), found.clone());
    plugin.check("list", json!({}), found.clone());
    let mut context = plugin.data("context", json!({"message": "Where is Ana?"}));
    let known = context.as_object_mut().unwrap().remove("keys");
    assert_eq!(context, found);
    let nothing = json!({"items": [], "keys": [], "truncated": false});
    plugin.check("context", json!({"message": "Where is Ana?", "known": known}), nothing);

    plugin.world.write("trips/oslo.md", "# Oslo\n\n## Hotels\n\nThe Bristol.\n");
    let passage = json!({
        "path": "trips/oslo.md",
        "line": 5,
        "heading": "Oslo > Hotels",
        "text": "The Bristol.",
    });
    plugin.check(
        "documents",
        json!({"query": "bristol", "path": "trips"}),
        json!({"items": [passage], "truncated": false}),
    );

    let texts: Vec<_> = (10..22).map(|number| format!("kiwi {number}")).collect();
    let source = format!("# Facts\n- {}\n", texts.join("\n- "));
    plugin.world.write(plugin.world.home.join("knowledge").join(path), source);
    let items: Vec<_> = texts.iter().map(|text| entry(text)).collect();
    let first = json!({"items": items[..10], "truncated": true, "next": {"offset": 10}});
    let second = json!({"items": items[10..], "truncated": false});
    assert_eq!(plugin.pages("search", json!({"query": "kiwi"})), [first, second]);
}
