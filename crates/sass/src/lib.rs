//! Reads the machine code of NVIDIA's GPUs, from sm_70 on: what kind each instruction is, when it
//! runs, and where it leads. It is no disassembler, and allocates nothing for an instruction.
//!
//! ```
//! use nvscan_sass::{Class, Code, Program};
//!
//! let exit = 0x000f_ea00_0380_0000_0000_0000_0000_794d_u128.to_le_bytes();
//! let code = Code::new(&exit, 90).unwrap();
//! assert_eq!(code.at(0).class, Class::Exit);
//! assert!(!code.at(0).is_conditional);
//! ```
#![warn(missing_docs)]

mod class;
mod code;
mod graph;

pub use class::Class;
pub use code::{Census, Code, Instruction, Predicate, WIDTH};
pub use graph::{Graph, Program};
