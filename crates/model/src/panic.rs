//! Keeps a bug in a reader or a rule from losing the rest of the scan.

use std::panic::{AssertUnwindSafe, catch_unwind};

/// What `read` returns; if it panics, the reason to give beside the name of what it was reading.
pub fn contain_panic<T>(read: impl FnOnce() -> T) -> Result<T, String> {
    catch_unwind(AssertUnwindSafe(read)).map_err(|panic| {
        let formatted = panic.downcast_ref::<String>().map(String::as_str);
        let message = formatted.or(panic.downcast_ref().copied()).unwrap_or("no message");
        format!("a bug in nvscan stopped the work on it ({message}); please report this")
    })
}

#[cfg(test)]
mod tests {
    use super::contain_panic;

    #[test]
    fn a_panic_becomes_a_reason() {
        assert_eq!(contain_panic(|| 7), Ok(7));
        assert!(contain_panic(|| panic!("plain")).unwrap_err().contains("(plain)"));
        assert!(contain_panic(|| b"ab".to_vec()[2]).unwrap_err().contains("out of bounds"));
    }
}
