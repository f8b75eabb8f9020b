//! Compiles the C++ against the LLVM that `LLVM_CONFIG`, or else `llvm-config-22`, describes.

use std::process::Command;

const SOURCES: &[&str] = &[
    "cpp/Admission.cpp",
    "cpp/Bfloat.cpp",
    "cpp/BfloatArithmetic.cpp",
    "cpp/BfloatTwins.cpp",
    "cpp/Calls.cpp",
    "cpp/Describe.cpp",
    "cpp/Draft.cpp",
    "cpp/Faults.cpp",
    "cpp/Flags.cpp",
    "cpp/GenericPasses.cpp",
    "cpp/Lines.cpp",
    "cpp/Linking.cpp",
    "cpp/Loading.cpp",
    "cpp/Names.cpp",
    "cpp/Pairs.cpp",
    "cpp/Passes.cpp",
    "cpp/Reader.cpp",
    "cpp/Remarks.cpp",
    "cpp/Takeover.cpp",
    "cpp/Variables.cpp",
    "cpp/Writer.cpp",
];

fn main() {
    println!("cargo::rerun-if-changed=cpp");
    println!("cargo::rerun-if-env-changed=LLVM_CONFIG");
    if let Err(message) = build() {
        println!("cargo::error={message}");
    }
}

fn build() -> Result<(), String> {
    let version = llvm_config(&["--version"])?;
    if !version.starts_with("22.") {
        return Err(format!(
            "the plugin needs LLVM 22, and `LLVM_CONFIG` names LLVM {version}"
        ));
    }
    let mut build = cc::Build::new();
    for flag in llvm_config(&["--cxxflags"])?.split_whitespace() {
        match flag.strip_prefix("-I") {
            // As system headers, LLVM's give no warnings.
            Some(folder) => build.flag("-isystem").flag(folder),
            None => build.flag(flag),
        };
    }
    if llvm_config(&["--assertion-mode"])? == "OFF" {
        build.define("NDEBUG", None);
    }
    // Nothing refers to the constructors that register the passes and flags, so the linker must be told to keep them.
    build
        .cpp(true)
        .flag("-fvisibility-inlines-hidden")
        .flag("-fno-semantic-interposition")
        .files(SOURCES)
        .link_lib_modifier("+whole-archive")
        .try_compile("gmir_bridge")
        .map_err(|error| error.to_string())?;

    // Most compiles call few of the 500 functions of LLVM that the C++ names, and to find each takes microseconds.
    println!("cargo::rustc-cdylib-link-arg=-Wl,-z,lazy");
    println!("cargo::rustc-link-search={}", llvm_config(&["--libdir"])?);
    for library in llvm_config(&["--link-shared", "--libs"])?.split_whitespace() {
        println!("cargo::rustc-link-lib={}", library.trim_start_matches("-l"));
    }
    Ok(())
}

fn llvm_config(arguments: &[&str]) -> Result<String, String> {
    let program = std::env::var("LLVM_CONFIG").unwrap_or_else(|_| "llvm-config-22".to_owned());
    let output = Command::new(&program).args(arguments).output();
    let output = output.map_err(|error| {
        format!("cannot run `{program}` ({error}); install llvm-22-dev, or set `LLVM_CONFIG`")
    })?;
    if !output.status.success() {
        let message = String::from_utf8_lossy(&output.stderr).replace('\n', " ");
        return Err(format!("`{program}` failed: {message}"));
    }
    Ok(String::from_utf8_lossy(&output.stdout).trim().to_owned())
}
