use super::*;

fn markdown(source: &str) -> String {
    read(source, &"https://a.test/docs/page".parse().unwrap()).unwrap().text.trim_end().to_owned()
}

#[test]
fn structure_becomes_markdown() {
    for (source, expected) in [
        ("<h2>A\n b</h2><p>One <b> two </b>three<br>four", "## A b\n\nOne **two** three\nfour"),
        ("<ol start=9><li>a<ul><li>b</ul><li><p>c<p>d</ol>", "9.  a\n    - b\n10. c\n\n    d"),
        ("<blockquote><p>a<p>b</blockquote>", "> a\n> \n> b"),
        ("<pre><code class=language-c>a &lt; b\n  ```\n</code></pre>", "````c\na < b\n  ```\n````"),
        ("Use <code>a_<i>b</i></code>, 10<sup>3</sup> times", "Use `a_b`, 10^3 times"),
        ("Run <tt>a_b</tt> now", "Run `a_b` now"),
        ("<title>Name</title>Text", "# Name\n\nText"),
    ] {
        assert_eq!(markdown(source), expected);
    }
}

#[test]
fn links_are_absolute_and_dead_ones_are_text() {
    let source = "<a href='../a (1)'>a</a> <a href=page#top>b</a><a href=#b>¶</a> <a href='javascript:go()'>c</a> \
                  <img src=//b.test/d.png alt=d><img src=dot.gif><a href=e></a>";
    let expected = "[a](https://a.test/a%20%281%29) b c ![d](https://b.test/d.png)";
    assert_eq!(markdown(source), expected);
    assert_eq!(markdown("<base href=/v2/><a href=a>a</a>"), "[a](https://a.test/v2/a)");
}

#[test]
fn cells_stay_under_their_headings() {
    let source = "<table><tr><th>a<th>b<th>c<tr><td rowspan=2>1<td colspan=2>x|y<tr><td>2<td>3";
    let expected = "| a | b | c |\n| --- | --- | --- |\n| 1 | x\\|y |  |\n|  | 2 | 3 |";
    assert_eq!(markdown(source), expected);
    assert_eq!(markdown("<table><tr><td><h1>Layout</h1><p>Text</table>"), "# Layout\n\nText");
}

#[test]
fn clutter_goes_and_content_stays() {
    let source = "<header>Site</header><nav>Menu</nav><div class=sidebar>Links</div>\
                  <div class=has-sidebar><article><header><h1>Title</h1></header>\
                  <script>run()</script><p hidden>Unseen</p><h2 id=navigation>Sailing</h2>\
                  <aside>Note</aside></article></div><footer>Legal</footer>";
    assert_eq!(markdown(source), "# Title\n\n## Sailing\n\nNote");
    assert_eq!(markdown("<p>Offer</p><main>Story</main>"), "Story");
}

#[test]
fn page_that_is_all_clutter_is_still_read() {
    assert_eq!(markdown("<main></main><nav>Index</nav>"), "Index");
}

#[test]
fn deep_nesting_keeps_its_text() {
    for tag in ["<div>", "<span>", "<ul>", "<table><td>", "<blockquote>", "<x-y>"] {
        assert!(
            markdown(&(tag.repeat(2000) + "deep<script>x</script>")).ends_with("deep"),
            "{tag}"
        );
    }
}

#[test]
fn deep_nesting_in_a_code_block_keeps_its_text() {
    assert_eq!(markdown(&format!("<pre>{}deep", "<span>".repeat(20_000))), "deep");
}

#[test]
fn row_headings_and_captions_are_kept() {
    let source = "<table><caption>Otters</caption><tr><th>Legs<td>4<tr><th>Tails<td>1</table>End";
    assert_eq!(markdown(source), "Otters\n\n| Legs | 4 |\n| --- | --- |\n| Tails | 1 |\n\nEnd");
}

#[test]
fn code_has_no_links_or_emphasis() {
    let source = "<p>a_b<a href=c> d </a>e<pre>fn <a href=f>a_b</a>()<br><b>end</b></pre>";
    let expected = "a_b [d](https://a.test/docs/c) e\n\n```\nfn a_b()\nend\n```";
    assert_eq!(markdown(source), expected);
}

#[test]
fn prose_comes_out_as_written() {
    for text in ["is_some(&self) [-q] *p $HOME ~/a `b` Vec<T>", "1. a", "# a", "- a", "> a"] {
        assert_eq!(markdown(&format!("<p>{}", text.replace('<', "&lt;"))), text);
    }
}

#[test]
fn backslashes_of_the_page_survive() {
    let text = r"\\host\a\_b\[\";
    for (source, expected) in [
        ("<p>@", "@"),
        ("<h2><b>@</b></h2>", "## **@**"),
        ("<code>@</code> <kbd>@</kbd>", "`@` `@`"),
        ("<pre>@<b>@</b></pre>", "```\n@@\n```"),
        ("<pre><code>@<b>@</b></code></pre>", "```\n@@\n```"),
        ("<span class='math math-inline'>@</span>", "@"),
        ("<a href='/?@'><img alt='@'></a>", "[@](https://a.test/?@)"),
        ("<table><td>@<td><code>@</code></table>", "| @ | `@` |\n| --- | --- |"),
        (&("<div>".repeat(200) + "@"), "@"),
    ] {
        assert_eq!(markdown(&source.replace('@', text)), expected.replace('@', text));
    }
    assert_eq!(markdown("a&#92;_b"), r"a\_b");
}

#[test]
fn content_that_streams_in_late_takes_the_place_of_its_placeholder() {
    let source = r#"<main><h1>Shop</h1><!--$?--><template id="B:0"></template><p>Loading <!--$-->x<!--/$--></p><!--/$--><p>End</main>
        <div hidden id="S:0"><div>First</div><template id="P:1"></template><!--$?--><template id="B:2"></template>Wait<!--/$--></div>
        <div hidden id="S:1"><p>Second</p></div><script>function $RS(a,b){};$RS("S:1","P:1")</script><script>$RC("B:0","S:0")</script>
        <div hidden id="S:2"><p>Third</p></div><script>$RR("B:2","S:2",[["a.css"]])</script>"#;
    assert_eq!(markdown(source), "# Shop\n\nFirst\n\nSecond\n\nThird\n\nEnd");
    assert!(!has_placeholder(source));
    assert_eq!(
        markdown(r#"<x-a><template shadowrootmode="open"><p>Shown</p></template></x-a>"#),
        "Shown"
    );
}

fn has_placeholder(source: &str) -> bool {
    read(source, &"https://a.test".parse().unwrap()).unwrap().has_placeholder
}

#[test]
fn placeholder_whose_content_never_comes_is_reported() {
    assert!(has_placeholder(r#"<h1>Shop</h1><!--$?--><template id="B:0"></template>…<!--/$-->"#));
    assert!(has_placeholder("<div id=root>Loading…</div><script src=app.js></script>"));
    assert!(!has_placeholder("<p>Loading a dishwasher, in short."));
}

#[test]
fn script_is_followed_only_if_it_is_sure_to_go() {
    let forward = |script: &str| {
        let page = read(
            &format!("<p>Shipped<script>{script}</script>"),
            &"https://a.test".parse().unwrap(),
        );
        page.unwrap().forward.map(String::from)
    };
    for script in [
        "window.opener = null; top.location.href = '/b'",
        "setTimeout(function () {\n location.replace('/b');\n}, 500)",
    ] {
        assert_eq!(forward(script).as_deref(), Some("https://a.test/b"), "{script}");
    }
    for script in [
        "shop.location = 'b'",
        "var geolocation = 'b'",
        "// location.href = '/b'",
        "const out = () => { location.href = '/b' }",
        "function download() { location.href = '/b' }",
        "try { go() } catch (e) { location.href = '/b' }",
        "setTimeout(function () { location.href = '/b' }, 1800000)",
        "location.href = '/b' + id",
    ] {
        assert_eq!(forward(script), None, "{script}");
    }
}
