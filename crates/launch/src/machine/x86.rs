//! x86-64, with the System V convention.

use iced_x86::{
    ConditionCode, Decoder, DecoderOptions, FlowControl, Instruction, InstructionInfoFactory,
    Mnemonic, OpAccess, OpKind,
};

use super::Operand::{Number, Unknown};
use super::{
    ADDRESS, Condition, Convention, Listing, Operand, Operation, Operator, Register, SCRATCH,
    STORED, vector,
};

const RSP: Register = 4;
const RBP: Register = 5;

pub static CONVENTION: Convention = Convention {
    stack: RSP,
    arguments: &[7, 6, 2, 1, 8, 9],
    kept: &[3, RSP, RBP, 12, 13, 14, 15],
    return_bytes: 8,
};

pub fn listing(code: &[u8], address: u64) -> Listing {
    let (mut listing, mut factory) = (Listing::default(), InstructionInfoFactory::new());
    for instruction in Decoder::with_ip(64, code, address, DecoderOptions::NONE) {
        listing.address = instruction.ip();
        if Lifter(&mut listing, &instruction).known().is_none() {
            Lifter(&mut listing, &instruction).other(&mut factory);
        }
    }
    listing
}

fn register(register: iced_x86::Register) -> Option<Register> {
    let number = register.full_register().number() as u8;
    if register.is_gpr() {
        Some(number)
    } else {
        register.is_vector_register().then(|| vector(number))
    }
}

struct Lifter<'a>(&'a mut Listing, &'a Instruction);

impl Lifter<'_> {
    /// The base and the offset of its memory operand.
    fn address(&mut self) -> (Operand, i64) {
        let Self(listing, it) = self;
        let offset = it.memory_displacement64() as i64;
        let base = register(it.memory_base()).map_or(Number(0), Operand::Register);
        match register(it.memory_index()) {
            _ if matches!(it.segment_prefix(), iced_x86::Register::FS | iced_x86::Register::GS) => {
                (Number(0), 0)
            }
            Some(index) => {
                let scale = Number(it.memory_index_scale().into());
                listing.compute(ADDRESS, Operand::Register(index), Operator::Multiply, scale, 8);
                // An object on the stack starts at the offset, whatever the index.
                listing.compute(SCRATCH, base, Operator::Add, Number(offset as u64), 8);
                listing.compute(
                    ADDRESS,
                    Operand::Register(SCRATCH),
                    Operator::Add,
                    Operand::Register(ADDRESS),
                    8,
                );
                (Operand::Register(ADDRESS), 0)
            }
            None => (base, offset),
        }
    }

    fn bytes(&self, operand: u32) -> u8 {
        match self.1.op_kind(operand) {
            OpKind::Register => self.1.op_register(operand).size() as u8,
            _ => self.1.memory_size().size() as u8,
        }
    }

    /// The low `bytes` of an operand, or of the half of a vector that starts at `from`.
    fn read(&mut self, operand: u32, from: u8, bytes: u8) -> Option<Operand> {
        use iced_x86::Register::{AH, BH};
        Some(match self.1.op_kind(operand) {
            OpKind::Register if (AH..=BH).contains(&self.1.op_register(operand)) => Unknown,
            OpKind::Register => {
                Operand::Register(register(self.1.op_register(operand))? + from / 8)
            }
            OpKind::Memory => {
                let (base, offset) = self.address();
                self.0.push(Operation::Load {
                    to: SCRATCH,
                    base,
                    offset: offset.wrapping_add(from.into()),
                    bytes,
                });
                Operand::Register(SCRATCH)
            }
            OpKind::NearBranch64 => Number(self.1.near_branch64()),
            _ => Number(self.1.try_immediate(operand).ok()?),
        })
    }

    /// Into the first operand. What is left of a register beside one or two bytes is not followed.
    fn write(&mut self, value: Operand, from: u8, bytes: u8) -> Option<()> {
        if self.1.op0_kind() == OpKind::Memory {
            self.0.copy(STORED, value, bytes);
            let (base, offset) = self.address();
            let (offset, from) = (offset.wrapping_add(from.into()), Operand::Register(STORED));
            self.0.push(Operation::Store { from, base, offset, bytes });
        } else {
            let value = if self.bytes(0) < 4 { Unknown } else { value };
            self.0.copy(register(self.1.op0_register())? + from / 8, value, bytes);
        }
        Some(())
    }

    fn copy(&mut self, from: u8, bytes: u8) -> Option<()> {
        let value = self.read(1, from, bytes)?;
        self.write(value, from, bytes)
    }

    fn adjust_stack(&mut self, by: i64) {
        self.0.compute(RSP, Operand::Register(RSP), Operator::Add, Number(by as u64), 8);
    }

    fn pop(&mut self, to: Register) {
        self.0.push(Operation::Load { to, base: Operand::Register(RSP), offset: 0, bytes: 8 });
        self.adjust_stack(8);
    }

    fn is_with_itself(&self) -> bool {
        let registers = || (0..self.1.op_count()).map(|operand| self.1.op_register(operand));
        self.1.op1_kind() == OpKind::Register && registers().all(|it| it == self.1.op0_register())
    }

    /// `None`, with nothing changed, for an instruction that is not followed.
    fn known(&mut self) -> Option<()> {
        use Mnemonic as M;
        let (it, bytes) = (self.1, self.bytes(0));
        let is_vector = || it.op0_register().is_xmm() || it.op1_register().is_xmm();
        match it.mnemonic() {
            M::Nop | M::Endbr64 => {}
            M::Mov => self.copy(0, bytes)?,
            M::Movzx => self.copy(0, self.bytes(1))?,
            M::Movsx | M::Movsxd => {
                let value = self.read(1, 0, self.bytes(1))?;
                self.0.compute(SCRATCH, value, Operator::Extend, Number(self.bytes(1).into()), 8);
                self.write(Operand::Register(SCRATCH), 0, bytes)?;
            }
            M::Cdqe => self.0.compute(0, Operand::Register(0), Operator::Extend, Number(4), 8),
            M::Lea => {
                let (base, offset) = self.address();
                self.0.compute(SCRATCH, base, Operator::Add, Number(offset as u64), 8);
                self.write(Operand::Register(SCRATCH), 0, bytes)?;
            }
            M::Movups
            | M::Movaps
            | M::Movdqa
            | M::Movdqu
            | M::Vmovups
            | M::Vmovaps
            | M::Vmovdqa
            | M::Vmovdqu
                if is_vector() =>
            {
                self.copy(0, 8)?;
                self.copy(8, 8)?;
            }
            M::Movq | M::Vmovq | M::Movd | M::Vmovd if is_vector() => {
                self.copy(0, if matches!(it.mnemonic(), M::Movq | M::Vmovq) { 8 } else { 4 })?;
                if it.op0_register().is_xmm() {
                    self.write(Number(0), 8, 8)?;
                }
            }
            M::Pxor | M::Xorps | M::Vpxor | M::Vxorps if self.is_with_itself() => {
                self.write(Number(0), 0, 8)?;
                self.write(Number(0), 8, 8)?;
            }
            M::Xor if self.is_with_itself() => {
                self.write(Number(0), 0, bytes)?;
                self.0.forget_flags();
            }
            M::Push => {
                let from = self.read(0, 0, 8)?;
                self.0.push(Operation::Store {
                    from,
                    base: Operand::Register(RSP),
                    offset: -8,
                    bytes: 8,
                });
                self.adjust_stack(-8);
            }
            M::Pop => self.pop(register(it.op0_register())?),
            M::Leave => {
                self.0.copy(RSP, Operand::Register(RBP), 8);
                self.pop(RBP);
            }
            M::Cmp => {
                let (left, right) = (self.read(0, 0, bytes)?, self.read(1, 0, bytes)?);
                self.0.push(Operation::Compare { left, right, bytes });
            }
            M::Test if self.is_with_itself() => {
                let left = self.read(0, 0, bytes)?;
                self.0.push(Operation::Compare { left, right: Number(0), bytes });
            }
            _ if it.flow_control() != FlowControl::Next => self.control()?,
            _ => self.arithmetic(bytes)?,
        }
        Some(())
    }

    fn arithmetic(&mut self, bytes: u8) -> Option<()> {
        let operator = match (self.1.mnemonic(), self.1.op_count()) {
            (Mnemonic::Add, _) => Operator::Add,
            (Mnemonic::Sub, _) => Operator::Subtract,
            (Mnemonic::Imul, 2..) => Operator::Multiply,
            (Mnemonic::And, _) => Operator::And,
            (Mnemonic::Or, _) => Operator::Or,
            (Mnemonic::Xor, _) => Operator::Xor,
            (Mnemonic::Shl, _) => Operator::ShiftLeft,
            (Mnemonic::Shr, _) => Operator::ShiftRight,
            _ => return None,
        };
        let last = self.1.op_count() - 1;
        let (left, right) = (self.read(last - 1, 0, bytes)?, self.read(last, 0, bytes)?);
        self.0.compute(SCRATCH, left, operator, right, bytes);
        self.0.forget_flags();
        self.write(Operand::Register(SCRATCH), 0, bytes)
    }

    fn control(&mut self) -> Option<()> {
        let operation = match self.1.flow_control() {
            FlowControl::ConditionalBranch => {
                let (condition, wanted) = condition(self.1.condition_code()).unzip();
                let condition = condition.filter(|_| self.1.is_jcc_short_or_near());
                Operation::Branch {
                    condition,
                    wanted: wanted.unwrap_or(true),
                    target: self.1.near_branch64(),
                }
            }
            FlowControl::UnconditionalBranch | FlowControl::IndirectBranch => {
                Operation::Jump(self.read(0, 0, 8)?)
            }
            FlowControl::Call | FlowControl::IndirectCall
                if self.1.mnemonic() == Mnemonic::Call =>
            {
                Operation::Call(self.read(0, 0, 8)?)
            }
            FlowControl::Return => Operation::Return,
            FlowControl::Call => return None,
            _ => Operation::Stop,
        };
        self.0.push(operation);
        Some(())
    }

    /// Forgets all that it writes.
    fn other(&mut self, factory: &mut InstructionInfoFactory) {
        let info = factory.info(self.1);
        let only_reads =
            |access| matches!(access, OpAccess::Read | OpAccess::CondRead | OpAccess::NoMemAccess);
        for written in info.used_memory().iter().filter(|it| !only_reads(it.access())) {
            match written.memory_size().size() {
                size @ 1..=64
                    if !self.1.is_string_instruction() && self.1.op0_kind() == OpKind::Memory =>
                {
                    let (base, offset) = self.address();
                    self.0.push(Operation::Store {
                        from: Unknown,
                        base,
                        offset,
                        bytes: size as u8,
                    });
                }
                _ => self.0.scribble(register(written.base()).unwrap_or(RSP)),
            }
        }
        for used in info.used_registers() {
            let Some(first) = register(used.register()) else { continue };
            let is_base = used.register() == self.1.memory_base() && only_reads(used.access());
            for part in (first..).take(if used.register().is_gpr() { 1 } else { 2 }) {
                if !is_base && !matches!(used.access(), OpAccess::Write) {
                    self.0.push(Operation::Lose(part));
                }
                if !only_reads(used.access()) {
                    self.0.forget(part);
                }
            }
        }
        if self.1.rflags_modified() != 0 {
            self.0.forget_flags();
        }
    }
}

fn condition(code: ConditionCode) -> Option<(Condition, bool)> {
    Some(match code {
        ConditionCode::e | ConditionCode::ne => (Condition::Equal, code == ConditionCode::e),
        ConditionCode::l | ConditionCode::ge => (Condition::Less, code == ConditionCode::l),
        ConditionCode::le | ConditionCode::g => (Condition::LessOrEqual, code == ConditionCode::le),
        ConditionCode::b | ConditionCode::ae => (Condition::Below, code == ConditionCode::b),
        ConditionCode::be | ConditionCode::a => {
            (Condition::BelowOrEqual, code == ConditionCode::be)
        }
        _ => return None,
    })
}

/// Instructions are not told apart here: any bytes that look like the end of one count.
pub fn scan(code: &[u8], address: u64, has_numbers: bool, mut found: impl FnMut(u64, u64)) {
    // `call` and `jmp`, and the operand that is relative to the next instruction.
    let is_relative = |byte: u8| (byte & 0xfe == 0xe8) | (byte & 0xc7 == 0x05);
    let is_number = |byte: u8| has_numbers & (byte & 0xf8 == 0xb8);
    for (block, start) in code.chunks(BLOCK).zip((0..).step_by(BLOCK)) {
        let mut flags = [0; BLOCK];
        for (flag, &byte) in flags.iter_mut().zip(block) {
            *flag = u8::from(is_relative(byte) | is_number(byte));
        }
        let mut marks = as_bits(&flags);
        while marks != 0 {
            let at = start + marks.trailing_zeros() as usize;
            marks &= marks - 1;
            let Some(&word) = code[at + 1..].first_chunk() else { return };
            let (place, number) = (address + at as u64, i32::from_le_bytes(word));
            found(
                place,
                if is_number(code[at]) {
                    number as u64
                } else {
                    (place + 5).wrapping_add_signed(number.into())
                },
            );
        }
    }
    // `mov qword ptr [...], number`, which unoptimised code keeps a pointer with.
    for at in memchr::memmem::find_iter(code, b"\x48\xc7").filter(|_| has_numbers) {
        let instruction = Decoder::new(64, &code[at..], DecoderOptions::NONE).decode();
        instruction
            .try_immediate(1)
            .into_iter()
            .for_each(|number| found(address + at as u64, number));
    }
}

/// The bytes that [`scan`] looks at together.
const BLOCK: usize = 64;

/// Each of `flags`, which are 0 or 1, as one bit.
fn as_bits(flags: &[u8; BLOCK]) -> u64 {
    /// It moves the low bit of each of eight bytes into the top byte.
    const GATHER: u64 = 0x0102_0408_1020_4080;
    let byte = |at: usize| u64::from_le_bytes(flags.as_chunks().0[at]).wrapping_mul(GATHER) >> 56;
    u64::from_le_bytes(std::array::from_fn(|at| byte(at) as u8))
}

pub fn relocated(kind: u32, place: u64, direct: u64, indirect: u64) -> Option<u32> {
    Some(match kind {
        // PC32 and PLT32.
        2 | 4 => direct.wrapping_sub(place),
        // GOTPCREL, and its forms that a linker may shorten.
        9 | 41 | 42 => indirect.wrapping_sub(place),
        // 32 and 32S.
        10 | 11 => direct,
        _ => return None,
    } as u32)
}
