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

/// `fast` makes a 16-bit add legal, loads wider, and waves narrower. The system `hosted` makes loads wider too.
const GPU: &str = r#"format 1
target gpu
pointers 32
feature fast, hosted, wave64, turbo
os hosted: hosted
cpu gx600, gx700
cpu gx900, gx1100, gx1101: fast
lane_mask s32 if fast && !wave64
lane_mask s64
refuse "waves are wide already" if wave64 && !fast
set Word = s32
def has_halves(t) = fast &&  # A comment.
    t == s16
G_ADD, G_CONSTANT, G_PTR_ADD {
    legal Word, p0
    legal if has_halves(t0)
    clamp 0 s32 s32
}
G_SUB {
    legal s32 if fast
    legal Word
}
G_MUL {
    legal if t0 == lane_mask || turbo
}
G_LOAD {
    legal s32
    legal s64 if fast || hosted
    lower split_access
}
G_MERGE_VALUES, G_UNMERGE_VALUES {
    legal
}
llvm.gpu.an.intrinsic.with.a.name.that.makes.the.headings.wide {
    legal
}
"#;

/// A browser that shows the map for these flags, if one is installed.
fn open(flags: &str) -> Option<(Browser, tempfile::TempDir)> {
    let folder = folder(&[("toy/toy.rules", TOY), ("gpu/gpu.rules", GPU)]);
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
    let Some((mut browser, _folder)) = open("--rules toy") else {
        return;
    };
    browser.type_into("cpu", "veteran");
    browser.press("Tab", 9);
    let alone = view(&mut browser);
    assert!(browser.text("#panel").contains("veteran on toy"));
    browser.type_into("other", "n200");
    browser.press("Tab", 9);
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
    let Some((mut browser, _folder)) = open("--rules toy") else {
        return;
    };
    browser.type_into("find", "g_add | g_load");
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

#[track_caller]
fn assert_shows(browser: &mut Browser, selector: &str, pieces: &[&str]) {
    let text = browser.text(selector);
    for piece in pieces {
        assert!(text.contains(piece), "`{piece}` is not in:\n{text}");
    }
}

#[test]
fn a_cell_groups_all_cpus_and_explains_the_names_in_its_rule() {
    let Some((mut browser, _folder)) = open("--rules gpu") else {
        return;
    };
    browser.show("cpu=gx900&opcode=G_ADD&type=s16");
    assert_shows(
        &mut browser,
        "#panel",
        &["legal on 3 CPUs", "widen 0 to s32 on 3 CPUs"],
    );
    browser.click("#all .card summary");
    assert_shows(
        &mut browser,
        "#all .card [open]",
        &["generic, gx600, gx700"],
    );

    browser.click(".outcome .term");
    browser.wait_for("document.getElementById('term') !== null");
    assert_shows(
        &mut browser,
        "#term",
        &["def has_halves(t) = fast && t == s16", "gpu.rules:12"],
    );
    browser.click("#term [href$='term=fast']");
    browser.wait_for("document.querySelector('#term strong').innerText === 'fast'");
    assert_shows(
        &mut browser,
        "#term",
        &["3 of 6 CPUs", ": gx900, gx1100, gx1101"],
    );
    browser.show("term=Word");
    assert_shows(&mut browser, "#term", &["set Word = s32"]);
}

#[test]
fn features_and_systems_can_be_switched_and_the_page_says_what_it_shows() {
    let Some((mut browser, _folder)) = open("--rules gpu -mtriple=gpu -mcpu=gx900 -mattr=-turbo")
    else {
        return;
    };
    let usual = "-mtriple=gpu -mcpu=gx900 -mattr=-turbo (32 lanes)";
    assert_shows(&mut browser, "header", &[usual]);
    browser.type_into("other", "gx900");
    browser.type_into("otherAttr", "+w");
    assert_shows(
        &mut browser,
        "#shown",
        &[usual, "-mattr=-turbo,+wave64 (64 lanes)"],
    );
    assert_shows(
        &mut browser,
        "#panel h2",
        &["gx900 against gx900 with +wave64"],
    );
    assert_shows(&mut browser, ".differences", &["G_MUL", "s32", "s64"]);

    browser.show("attr=+turbo&opcode=G_MUL&type=s8");
    assert_eq!(browser.text(".outcome strong"), "legal");

    browser.show("cpu=gx600&other=gx600");
    assert_eq!(browser.text("caption"), "No case differs.");
    browser.type_into("otherTriple", "gpu--h");
    assert_shows(&mut browser, ".differences", &["G_LOAD"]);
}

#[test]
fn a_comparison_goes_by_what_comes_out() {
    let Some((mut browser, _folder)) = open("--rules gpu") else {
        return;
    };
    browser.show("cpu=gx600&other=gx900&opcode=G_LOAD&type=s128");
    assert!(!browser.text("#panel h3").starts_with("Different: 0"));
    let sides = ["lower split_access", "4 × G_LOAD s32", "2 × G_LOAD s64"];
    assert_shows(&mut browser, "#panel > .card", &sides);
}

#[test]
fn sides_that_agree_by_different_rules_show_both() {
    let Some((mut browser, _folder)) = open("--rules gpu") else {
        return;
    };
    browser.show("cpu=gx600&other=gx900&opcode=G_SUB&type=s32");
    assert_shows(
        &mut browser,
        "#panel",
        &["Different: 0", "legal Word", "legal s32 if fast"],
    );
    browser.show("cpu=gx600&other=gx900");
    assert_shows(&mut browser, ".agreements", &["G_SUB"]);
}

#[test]
fn each_word_and_type_of_a_filter_narrows_it() {
    let Some((mut browser, _folder)) = open("--rules gpu") else {
        return;
    };
    let mut cells = |words: &str| {
        browser.show(&format!("cpu=gx900&find={words}"));
        browser.eval("[...document.querySelectorAll('td.case')].map((it) => it.title).join()")
    };
    assert_eq!(cells("g_add legal"), "G_ADD s16: legal,G_ADD s32: legal");
    assert_eq!(cells("g_add s32"), "G_ADD s32: legal");
    assert_eq!(cells("g_sub <2 x s32>"), "G_SUB <2 x s32>: no rule");
    assert_eq!(
        cells("g_add s16 | g_sub legal"),
        "G_ADD s16: legal,G_SUB s32: legal"
    );
}

#[test]
fn a_filter_that_finds_nothing_does_not_say_that_nothing_differs() {
    let Some((mut browser, _folder)) = open("--rules gpu") else {
        return;
    };
    browser.show("cpu=gx600&other=gx900&find=nonsense");
    assert_eq!(browser.text("caption"), "No case passes the filters.");
    assert_eq!(browser.text("#panel h3"), "No case passes the filters.");
    browser.show("cpu=gx600&other=gx900&find=g_sub");
    assert_eq!(
        browser.text("caption"),
        "Of the cases that pass the filters, none differs."
    );
}

#[test]
fn the_chosen_cell_stays_clear_of_the_headings() {
    let Some((mut browser, _folder)) = open("--rules gpu") else {
        return;
    };
    browser.eval("document.querySelector('main').style.maxWidth = '600px'");
    browser.show("opcode=G_LOAD&type=s32");
    browser.eval("document.getElementById('grid').focus({ preventScroll: true })");
    let (down, up) = (("PageDown", 34), ("PageUp", 33));
    for (key, code) in [("End", 35), ("Home", 36), down, down, up, up, up, up] {
        browser.press(key, code);
        assert!(browser.sees("#chosen"), "after {key}");
    }
}

#[test]
fn a_part_of_a_name_finds_a_cpu_and_typing_is_one_step_of_the_history() {
    let Some((mut browser, _folder)) = open("--rules gpu") else {
        return;
    };
    let before = view(&mut browser);
    browser.type_into("cpu", "gx600");
    browser.type_into("cpu", "gx1101");
    assert_shows(&mut browser, "#panel h2", &["gx1101"]);
    browser.back();
    assert_eq!(view(&mut browser), before);

    browser.type_into("cpu", "1100");
    browser.press("Tab", 9);
    assert_eq!(browser.eval("document.forms[0].cpu.value"), "gx1100");
    assert_shows(&mut browser, "#panel h2", &["gx1100"]);
    browser.type_into("cpu", "110");
    browser.press("Tab", 9);
    assert_shows(&mut browser, "#notice", &["any of gx1100, gx1101"]);
}

#[test]
fn each_part_of_an_address_that_the_map_lacks_is_named() {
    let Some((mut browser, _folder)) = open("--rules gpu") else {
        return;
    };
    let lacking = [
        "target=sparc",
        "triple=gpu--beos",
        "attr=-fast",
        "other=gx1",
        "space=p77",
        "opcode=G_AD",
        "type=s7",
        "term=slow",
        "colour=red",
    ];
    browser.show(&lacking.join("&"));
    assert_shows(&mut browser, "body", &lacking);
    browser.show("cpu=gx600&attr=+wave64");
    assert_shows(&mut browser, "#notice", &["attr=+wave64"]);
    browser.show("cpu=gx900&attr=+wave64&opcode=G_ADD&type=s32");
    assert_eq!(browser.text("#notice"), "");
}

#[test]
fn a_phone_shows_the_cell_and_its_answer_together() {
    let Some((mut browser, _folder)) = open("--rules gpu") else {
        return;
    };
    browser.become_phone();
    browser.click("td.case");
    assert!(browser.sees("#chosen") && browser.sees(".outcome strong"));
    browser.show("opcode=G_LOAD&type=s128");
    assert!(browser.sees("#chosen") && browser.sees(".outcome strong"));
}

#[test]
fn cells_and_legend_keep_their_colours_where_others_are_forced() {
    let Some((mut browser, _folder)) = open("--rules gpu") else {
        return;
    };
    let backgrounds = "['td.case', '.swatch'].map((it) => getComputedStyle(document.querySelector(it)).background)";
    let usual = browser.eval(backgrounds);
    browser.force_colours();
    assert_eq!(
        browser.eval("matchMedia('(forced-colors: active)').matches"),
        true
    );
    assert_eq!(browser.eval(backgrounds), usual);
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

    browser.show("cpu=fiji&other=gfx900&space=p0&find=s128&opcode=G_LOAD&type=s128");
    assert_shows(&mut browser, "#panel", &["4 × G_LOAD s32"]);
    browser.show("cpu=gfx1100&other=gfx1100&otherAttr=+wavefrontsize64");
    assert_shows(&mut browser, "#shown", &["32 lanes", "64 lanes"]);
}
