//! The facts of machine code.

use std::ops::Range;

use nvscan_elf::{Cubin, CubinSymbol, Notes};
use nvscan_sass::{Class, Code, Graph, Program, WIDTH};

use super::{Behaviour, Callees, KernelFacts, Loads, Spills, Wait};
use crate::SymbolKind;
use crate::device::cubin::listed;

/// The first release that notes spills.
const NOTES_SPILLS: (u32, u32) = (12, 8);

/// For each of `symbols` that the image lists, the facts if it is a kernel.
pub fn facts(cubin: &Cubin, symbols: &[CubinSymbol]) -> Vec<Option<KernelFacts>> {
    let records = cubin.records_by_code_section();
    let notes_spills = cubin.toolkit() >= Some(NOTES_SPILLS);
    // `ptxas -v` leaves out the routines that it adds, such as the slow path of a division.
    let mut routines = vec![Vec::new(); records.len()];
    for symbol in symbols.iter().filter(|it| it.name.starts_with("$__internal_")) {
        let bytes = symbol.offset..symbol.offset.saturating_add(symbol.size);
        symbol.section.into_iter().for_each(|section| routines[section].push(bytes.clone()));
    }
    routines.iter_mut().for_each(|of_section| of_section.sort_by_key(|it| it.start));
    // Symbols may share a section, which is read once.
    let mut is_read = vec![false; records.len()];
    let of_symbol = |symbol: &CubinSymbol| {
        let section = symbol.section.filter(|_| symbol.kind == SymbolKind::Kernel)?;
        let code = Code::new(cubin.elf.sections()[section].data, cubin.sm())?;
        if std::mem::replace(&mut is_read[section], true) || code.length() == 0 {
            return None;
        }
        let notes = Notes::read(records[section]);
        let facts = of_kernel(&code, &notes, symbols);
        let spills = match facts.local_instructions? as usize {
            0 => Some(Spills::default()),
            local if notes_spills => spills(&code, &notes, local, &routines[section]),
            _ => None,
        };
        Some(KernelFacts { spills, ..facts })
    };
    listed(cubin, symbols).map(of_symbol).collect()
}

/// Without its spills.
fn of_kernel(code: &Code, notes: &Notes, symbols: &[CubinSymbol]) -> KernelFacts {
    let census = code.census();
    let calls = census.count(&[Class::Call]) as usize;
    let name = |&index: &u32| symbols.get(index as usize).map_or("", |symbol| &*symbol.name);
    // Some releases do not note where the driver is called. Each external is, at least once.
    let known_calls = notes.system_calls.len().max(notes.externals.len());
    let callees = match calls {
        0 => Callees::None,
        _ if calls == known_calls && !notes.externals.is_empty() => {
            Callees::named(notes.externals.iter().map(name))
        }
        _ => Callees::Other,
    };
    let calls_out = census.far_calls as usize > notes.system_calls.len();
    let local = census.count(&[Class::LocalLoad, Class::LocalStore]);
    let other_reads = census.count(&[Class::OtherLoad, Class::Exchange]);
    KernelFacts {
        behaviour: match census.count(&[
            Class::Effect,
            Class::Exchange,
            Class::Trigger,
            Class::Unknown,
        ]) {
            0 => Behaviour::without_effect(code, callees),
            _ => Behaviour::Acts,
        },
        spills: None,
        local_instructions: Some(local),
        fp64_instructions: Some(census.count(&[Class::Fp64])),
        serialises_wgmma: (census.count(&[Class::Wgmma]) > 1).then(|| !code.overlaps_wgmma()),
        reads_global_memory: census.count(&[Class::GlobalLoad]) + other_reads > 0,
        triggers: census.count(&[Class::Trigger]) > 0,
        wait: match census.count(&[Class::Wait]) {
            0 if callees == Callees::Other && calls_out => Wait::Unknown,
            0 => Wait::Never,
            _ => loads(code, other_reads > 0 || callees == Callees::Other)
                .map_or(Wait::Somewhere, |loads| Wait::After(loads.into())),
        },
    }
}

/// `local` instructions of `code` use local memory. `routines` are sorted.
fn spills(code: &Code, notes: &Notes, local: usize, routines: &[Range<u64>]) -> Option<Spills> {
    let indices: Vec<_> = match local.saturating_sub(notes.spills.len()) {
        ..Notes::MAX_SPILLS => notes.spills.iter().map(|&offset| offset as usize / WIDTH).collect(),
        // The list has wrapped around, and all are spills.
        others if others % Notes::MAX_SPILLS == 0 => (0..code.length()).collect(),
        _ => return None,
    };
    let is_own = |&at: &usize| {
        let offset = (at * WIDTH) as u64;
        let routine = routines[..routines.partition_point(|it| it.start <= offset)].last();
        at < code.length() && routine.is_none_or(|it| !it.contains(&offset))
    };
    let mut spills = Spills::default();
    for instruction in indices.into_iter().filter(is_own).map(|at| code.at(at)) {
        let sum = match instruction.class {
            Class::LocalStore => &mut spills.stores,
            Class::LocalLoad => &mut spills.loads,
            _ => continue,
        };
        *sum = sum.saturating_add(instruction.bytes.into());
    }
    Some(spills)
}

/// A load is early if it can run with no wait before it, and one after it. A wait with a guard
/// counts, since the loads that it protects may have the same.
fn loads(code: &Code, has_other_reads: bool) -> Option<Loads> {
    let graph = Graph::new(code);
    let is_wait = |at: usize| code.class_at(at) == Class::Wait;
    let waits = || (0..code.length()).filter(|&at| is_wait(at));
    let unwaited = graph.after([0], is_wait);
    let global_loads = || (0..code.length()).filter(|&at| code.class_at(at) == Class::GlobalLoad);
    if !global_loads().any(|at| unwaited[at] && code.at(at).is_read_only) {
        return Some(Loads::default());
    }
    let reached = graph.after([0], |_| false);
    if !waits().all(|at| reached[at]) {
        return None;
    }
    let leads_to_wait = graph.before(waits());
    let mut loads = Loads { has_other_reads, ..Loads::default() };
    for at in global_loads() {
        let load = code.at(at);
        loads.all_bytes += u64::from(load.bytes);
        if unwaited[at] && leads_to_wait[at] {
            loads.early_bytes += u64::from(load.bytes);
            loads.early_read_only.extend(load.is_read_only.then_some(at));
        }
    }
    Some(loads)
}
