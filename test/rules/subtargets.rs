use gmir::internal::rules::{RuleFile, Rules};

fn rules() -> Rules {
    let text = "format 1
        cpu x86-64-v2, gfx90c: c
        cpu old
        default_cpu old
        target gpu
        triple amdgcn, r600
        word s16
        pointers p3 32, 48
        feature c implies b
        feature b implies a
        feature a, hsa, sse4_1
        ignore_feature xnack, 16-bit-insts
        os amdhsa: hsa
        barrier S_ENDPGM, SI_TCRETURN*
        terminator S_CBRANCH_*
        terminator SI_IF";
    Rules::parse(&[RuleFile::new("gpu.rules", text)]).unwrap()
}

#[test]
fn features_come_from_the_cpu_the_system_and_the_attributes_in_that_order() {
    let on = |triple, cpu, attrs| {
        rules()
            .subtarget(triple, cpu, attrs)
            .unwrap()
            .feature_names()
            .collect::<Vec<_>>()
            .join(" ")
    };
    assert_eq!(on("amdgcn--", "", ""), "");
    assert_eq!(on("amdgcn", "x86-64-v2", ""), "c b a");
    assert_eq!(on("amdgcn-amd-amdhsa", "old", "+b"), "b a hsa");
    assert_eq!(
        on("r600-amd-amdhsa4", "gfx90c", "-b,+sse4.1"),
        "a hsa sse4_1"
    );
    assert_eq!(
        on("amdgcn-amd-amdhsa", "generic", "-hsa, +a, -a, sse4-1,"),
        "sse4_1"
    );
}

#[test]
fn declarations_reach_the_subtarget() {
    let rules = rules();
    let subtarget = rules.subtarget("amdgcn--", "", "+a").unwrap();
    assert_eq!((subtarget.cpu(), subtarget.word().bits()), ("old", 16));
    assert_eq!(
        [subtarget.pointer_bits(3), subtarget.pointer_bits(9)],
        [32, 48]
    );
    assert!(
        rules.is_barrier("SI_TCRETURN_GFX")
            && rules.is_terminator("S_ENDPGM")
            && !rules.is_barrier("S_ENDPGM_X")
    );
    assert!(
        rules.is_terminator("S_CBRANCH_SCC0")
            && rules.is_terminator("SI_IF")
            && !rules.is_barrier("SI_IF")
    );
}

#[test]
fn unknown_names_are_reported() {
    let rules = rules();
    let warnings: Vec<_> = rules
        .subtarget("amdgcn", "", "+xnack,+16-bit-insts,+sse4.2")
        .unwrap()
        .warnings()
        .collect();
    assert_eq!(
        warnings,
        ["ignoring `sse4.2`, which is not a known feature of gpu; did you mean `sse4-1`?"]
    );
    assert_eq!(
        rules
            .subtarget("amdgcn", "gfx90a", "")
            .unwrap_err()
            .to_string(),
        "unknown CPU `gfx90a` for gpu; the known CPUs are x86-64-v2, gfx90c, old; did you mean `gfx90c`?"
    );
    let error = rules.subtarget("amdgcnx--", "", "").unwrap_err();
    assert_eq!(
        error.to_string(),
        "the rules for gpu serve amdgcn, r600, not the triple `amdgcnx--`"
    );
}
