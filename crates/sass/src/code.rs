//! The fields of an instruction. NVIDIA does not document them; they were measured with nvdisasm.

use std::ops::Range;
use std::sync::LazyLock;

use crate::class::{TABLE, Table};
use crate::{Class, Program};

/// The bytes of an instruction.
pub const WIDTH: usize = 16;

const GUARD: Range<u32> = 12..16;
/// Of a jump or an exit: a second predicate, which must hold too.
const CONDITION: Range<u32> = 87..91;
/// Of a jump: it depends on whether the warp has diverged.
const CONVERGENCE: Range<u32> = 33..34;
/// A jump's signed distance from the next instruction, in words of four bytes.
const DISTANCE: Range<u32> = 34..82;
/// From sm_90, the low bits of that distance.
const LOW_DISTANCE: Range<u32> = 16..24;
const ACCESS_SIZE: Range<u32> = 73..76;
/// Which operands are registers, numbers or constants.
const FORM: Range<u32> = 9..12;
/// Stalls, barriers and the reuse of operands.
const SCHEDULE: Range<u32> = 105..128;
/// Of `WARPGROUP`: whether it waits, and how many groups of `wgmma` may then still run.
const IS_WAIT: Range<u32> = 47..48;
const PENDING: Range<u32> = 72..75;
/// The predicate that always holds, not negated.
const ALWAYS: u64 = 7;

/// The jump that depends on a uniform predicate.
const UNIFORM_BRANCH: u64 = 0x547;
/// The call of a function in the same section.
const RELATIVE_CALL: u64 = 0x944;
/// The load of 32 bytes.
const WIDE_LOAD: u64 = 0x97e;
const WARPGROUP: u64 = 0x9c5;
/// The loads from a constant bank.
const LDC: u64 = 0xb82;
const LDCU: u64 = 0x7ac;
const ULDC: [u64; 2] = [0xab9, 0xabb];
/// It has the form of an instruction with a constant, and none.
const BAR: u64 = 0xb1d;

/// No offset into a constant bank starts below this bit.
const OFFSET_SHIFT: u32 = 32;
/// By opcode, the bits of that offset from there on. A table spares a branch that cannot be predicted.
static OFFSET_MASKS: LazyLock<[u32; 1 << 12]> = LazyLock::new(|| {
    std::array::from_fn(|opcode| {
        let bits = Word(opcode as u128).constant_offset().unwrap_or_default();
        (!Word(u128::MAX).without(bits).0 >> OFFSET_SHIFT) as u32
    })
});

/// The machine code of a function.
#[derive(Debug, Clone, Copy)]
pub struct Code<'a> {
    words: &'a [[u8; WIDTH]],
    sm: u32,
    table: &'static Table,
}

/// How many instructions are of each class.
#[derive(Debug)]
pub struct Census {
    counts: [u32; Self::CLASSES],
    /// The calls that do not lead into the same code.
    pub far_calls: u32,
}

impl Census {
    /// At least as many as there are.
    const CLASSES: usize = 24;

    /// Those of all the `classes`.
    pub fn count(&self, classes: &[Class]) -> u32 {
        classes.iter().map(|&class| self.counts[class as usize]).sum()
    }
}

/// What is known of an instruction.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Instruction {
    /// What kind it is.
    pub class: Class,
    /// The `@P0` before it.
    pub predicate: Option<Predicate>,
    /// A predicate or another condition may keep it from running.
    pub is_conditional: bool,
    /// The index of the instruction that it jumps to or calls, if that is in the same code.
    pub target: Option<usize>,
    /// How much a load or store of global or local memory moves for each thread.
    pub bytes: u8,
    /// It is a global load that takes its memory to stay as it is while the kernel runs.
    pub is_read_only: bool,
}

/// A predicate register.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Predicate {
    /// Its number; 7 always holds.
    pub register: u8,
    /// The instruction runs where it does not hold.
    pub is_negated: bool,
}

#[derive(Clone, Copy)]
struct Word(u128);

impl Word {
    fn field(self, bits: Range<u32>) -> u64 {
        (self.0 >> bits.start) as u64 & ((1 << bits.len()) - 1)
    }

    fn opcode(self) -> u64 {
        self.field(0..12)
    }

    fn without(self, bits: Range<u32>) -> Self {
        Self(self.0 & !(((1 << bits.len()) - 1) << bits.start))
    }

    /// The bits of its offset into a constant bank.
    fn constant_offset(self) -> Option<Range<u32>> {
        match self.opcode() {
            BAR => None,
            LDCU => Some(37..54),
            opcode if opcode == LDC || ULDC.contains(&opcode) => Some(38..54),
            _ => matches!(self.field(FORM), 3 | 5).then_some(40..54),
        }
    }

    fn waits_for_all_wgmma(self) -> bool {
        self.opcode() == WARPGROUP && self.field(IS_WAIT) == 1 && self.field(PENDING) == 0
    }
}

impl<'a> Code<'a> {
    /// `None` before sm_70, whose instructions are of another form.
    pub fn new(bytes: &'a [u8], sm: u32) -> Option<Self> {
        (sm >= 70).then(|| Self { words: bytes.as_chunks().0, sm, table: &TABLE })
    }

    fn words(&self) -> impl Iterator<Item = Word> {
        self.words.iter().map(|&bytes| Word(u128::from_le_bytes(bytes)))
    }

    /// Each instruction without its offset into a constant bank and its schedule. Jumps are relative
    /// and addresses are filled in by the loader, so this does not depend on the rest of the cubin.
    pub fn normalised(&self) -> impl Iterator<Item = [u8; WIDTH]> {
        let masks = &*OFFSET_MASKS;
        self.words().map(|word| {
            let offset = u128::from(masks[word.opcode() as usize]) << OFFSET_SHIFT;
            Word(word.0 & !offset).without(SCHEDULE).0.to_le_bytes()
        })
    }

    /// How many of its instructions are of each class.
    pub fn census(&self) -> Census {
        // Several tallies, so that no count waits for the one before it.
        const LANES: usize = 8;
        let mut tallies = [[0; Census::CLASSES]; LANES];
        let mut far_calls = 0;
        let mut count = |first: usize, words: &[[u8; WIDTH]]| {
            for ((tally, &bytes), index) in tallies.iter_mut().zip(words).zip(first..) {
                let class = self.table[Word(u128::from_le_bytes(bytes)).opcode() as usize];
                tally[class as usize] += 1;
                if class == Class::Call {
                    std::hint::cold_path();
                    far_calls += u32::from(self.at(index).target.is_none());
                }
            }
        };
        let (rows, rest) = self.words.as_chunks::<LANES>();
        rows.iter().enumerate().for_each(|(row, words)| count(row * LANES, words));
        count(rows.len() * LANES, rest);
        let counts = std::array::from_fn(|class| tallies.iter().map(|tally| tally[class]).sum());
        Census { counts, far_calls }
    }

    /// Whether a `wgmma` starts while an earlier one may still run.
    pub fn overlaps_wgmma(&self) -> bool {
        let mut is_running = false;
        for word in self.words() {
            match self.table[word.opcode() as usize] {
                Class::Wgmma if is_running => return true,
                Class::Wgmma => is_running = true,
                _ if word.waits_for_all_wgmma() => is_running = false,
                _ => {}
            }
        }
        false
    }

    /// The index of the instruction that the jump at `index` leads to.
    fn target(&self, index: usize, word: Word) -> Option<usize> {
        let unused = 64 - DISTANCE.len();
        let mut distance = (word.field(DISTANCE) << unused) as i64 >> unused;
        if self.sm >= 90 {
            distance = distance << LOW_DISTANCE.len() | word.field(LOW_DISTANCE) as i64;
        }
        let target = (index + 1).checked_add_signed(isize::try_from(distance / 4).ok()?)?;
        (target < self.words.len()).then_some(target)
    }

    fn is_read_only(&self, word: Word) -> bool {
        match self.sm {
            ..80 => word.field(79..81) == 0,
            _ => word.field(77..81) == 4,
        }
    }
}

impl Program for Code<'_> {
    fn length(&self) -> usize {
        self.words.len()
    }

    #[inline]
    fn class_at(&self, index: usize) -> Class {
        self.table[Word(u128::from_le_bytes(self.words[index])).opcode() as usize]
    }

    fn at(&self, index: usize) -> Instruction {
        let (word, class) = (Word(u128::from_le_bytes(self.words[index])), self.class_at(index));
        let guard = Some(word.field(GUARD)).filter(|&guard| guard != ALWAYS);
        let has_condition = match class {
            Class::Branch if word.opcode() == UNIFORM_BRANCH || word.field(CONVERGENCE) != 0 => {
                true
            }
            Class::Branch | Class::Exit | Class::Return => word.field(CONDITION) != ALWAYS,
            _ => false,
        };
        let has_target = class == Class::Branch || word.opcode() == RELATIVE_CALL;
        Instruction {
            class,
            predicate: guard
                .map(|it| Predicate { register: it as u8 & 7, is_negated: it & 8 != 0 }),
            is_conditional: guard.is_some() || has_condition,
            target: has_target.then(|| self.target(index, word)).flatten(),
            bytes: match class {
                _ if word.opcode() == WIDE_LOAD => 32,
                Class::GlobalLoad | Class::LocalLoad | Class::LocalStore => {
                    [1, 1, 2, 2, 4, 8, 16, 16][word.field(ACCESS_SIZE) as usize]
                }
                _ => 0,
            },
            is_read_only: class == Class::GlobalLoad && self.is_read_only(word),
        }
    }
}
