//! The map, in a real browser.

use crate::browser::Browser;
use crate::support::{GMIR, folder, has, run_in};

/// `new` differs from `old` in one load of many, and in an intrinsic.
const TOY: &str = r#"format 1
target toy
pointers 32, p3 32
spaces p3 local
feature fast
cpu old, veteran
cpu new, n200: fast
G_ADD {
    legal s32
    refuse "</script><img id=injected>"
}
G_LOAD {
    legal (s64, p3) if fast && mem_bits == 64 && mem_align == 4
    legal (s32, _)
    lower split_access
}
llvm.toy.dot {
    legal if fast
    refuse "too slow"
}
"#;

/// A browser that shows the map for these flags, if one is installed.
fn open(flags: &str) -> Option<(Browser, tempfile::TempDir)> {
    let folder = folder(&[("toy.rules", TOY)]);
    run_in(
        folder.path(),
        GMIR,
        &format!("rules map {flags} -o map.html"),
        "",
    )
    .ok();
    has(&["chromium"]).then(|| (Browser::open(&folder.path().join("map.html")), folder))
}

/// All that the page shows.
fn view(browser: &mut Browser) -> serde_json::Value {
    browser.eval("[...[...document.forms[0]].map((it) => it.value), document.body.innerText]")
}

#[test]
fn a_comparison_shows_the_differences_first_and_lives_in_the_address() {
    let Some((mut browser, _folder)) = open("--rules .") else {
        return;
    };
    browser.type_into("cpu", "veteran");
    let alone = view(&mut browser);
    assert!(browser.text("#panel").contains("veteran on toy"));
    browser.type_into("other", "n200");
    let compared = view(&mut browser);
    assert_eq!(browser.count("tbody tr"), 2);
    assert!(browser.text(".differences").contains("llvm.toy.dot"));
    assert!(browser.text("#legend").contains("faded") && browser.count("td.faded") > 10);

    browser.click("td.case:not(.faded)");
    assert!(browser.text("#panel h3").starts_with("Different: 1 of "));
    assert_eq!(browser.text(".card .cases"), "s64, p3 local (align 4)");
    assert!(!browser.text("#panel").contains("align 2"));
    let chosen = view(&mut browser);
    let link = browser.eval("location.href");

    browser.reload();
    assert_eq!(view(&mut browser), chosen);
    browser.back();
    assert_eq!(view(&mut browser), compared);
    browser.back();
    assert_eq!(view(&mut browser), alone);
    browser.visit(link.as_str().unwrap());
    assert_eq!(view(&mut browser), chosen);
}

#[test]
fn the_grid_is_one_tab_stop_and_keeps_names_as_text() {
    let Some((mut browser, _folder)) = open("--rules .") else {
        return;
    };
    browser.type_into("find", "g_add g_load");
    browser.press("Tab", 9);
    assert_eq!(browser.eval("document.activeElement.id"), "grid");
    browser.press("ArrowRight", 39);
    browser.press("ArrowRight", 39);
    assert_eq!(browser.text("#panel h2"), "G_ADD s8");
    assert!(browser.text("#panel").contains("<img id=injected>"));
    assert_eq!(browser.count("img"), 0);

    browser.press("End", 35);
    browser.press("PageDown", 34);
    browser.eval("document.getElementById('panel').style.maxHeight = '50px'");
    let scroll = "document.getElementById('panel').scrollTop";
    assert!(browser.eval(&format!("{scroll} = 100; {scroll}")).as_f64() > Some(0.0));
    browser.press("ArrowLeft", 37);
    assert!(browser.text("#panel h2").starts_with("G_LOAD"));
    assert_eq!(browser.eval(scroll), 0);
    browser.press("Tab", 9);
    assert_eq!(
        browser.eval("document.activeElement.closest('aside')?.id"),
        "panel"
    );

    browser.type_into("space", "p3");
    let cases = browser.text(".card .cases");
    assert!(cases.lines().all(|it| it.contains("p3 local")), "{cases}");
}

#[test]
fn the_shipped_map_is_small_and_tells_custom_actions_apart() {
    let Some((mut browser, folder)) = open("") else {
        return;
    };
    let page = folder.path().join("map.html");
    assert!(page.metadata().unwrap().len() < 3_000_000);
    // One action on both, which reads the aperture from memory on one and from a register on the other.
    let view = "cpu=polaris10&other=gfx900&opcode=G_ADDRSPACE_CAST&type=p0";
    browser.visit(&format!("file://{}#{view}", page.display()));
    let card = browser.text("#panel > .card");
    assert!(card.contains("custom") && card.contains("makes"), "{card}");
}
