//! Silence must rest on evidence: names, folders and bystanders decide nothing, every guess is
//! shown, and every promise is checked.

#[path = "../common/mod.rs"]
mod common;

mod assumptions;
mod declarations;
mod evidence;
mod invariance;
mod promises;

const NOTHING: [&str; 0] = [];
const NO_IMAGE: &str = "error no-kernel-image";
const SOME_LACK_IMAGE: &str = "warning no-kernel-image";
const TOO_OLD: &str = "error driver-too-old";

const STUB: &str = "int cuInit(unsigned flags) { return 34; }";
const CALLS_DRIVER: &str = "int cuInit(unsigned); int start(void) { return cuInit(0); }";
const CALLS_RUNTIME: &str = "int cudaMalloc(void); int run(void) { return cudaMalloc(); }";
