//! From rows to records: drives `pack`, `screen` and `score`.

use bytemuck::Zeroable;
use wgpu::Buffer;

use super::chunk::{Chunk, ITEM_BINS, ITEM_FINES, Screen};
use super::commands::Commands;
use super::kernel::{Buffers, Kernel, MOST_WORKGROUPS};
use super::memory::Memory;
use super::{RowBuffers, shaders};
use crate::engine::batch::{MOST_RECORDS, Selection};
use crate::engine::profile::{Step, Work, work};
use crate::engine::scoring::{Floor, Record, UNREACHABLE};
use crate::engine::screening::{self, Bar, MOST_SCREENS, STRETCH, screens, sum_deviation};
use crate::engine::stage::Stage;

/// Threads in a workgroup of `pack` and of `rescore`.
const PACK_WIDTH: usize = 256;
const RESCORE_WIDTH: usize = 64;
/// Enough workgroups of `score` to fill a large GPU.
const SCORE_WORKGROUPS: usize = 8192;
/// Positions in a lane for each workgroup of `screen`.
const SCREEN_POSITIONS: usize = 32;
/// Gaussian noise hardly ever reaches this 2F, or a sum so many standard deviations above its mean.
const LOUDEST_NOISE: f32 = 48.0;
const RARE_DEVIATIONS: f32 = 6.0;
/// With one detector, a difference from the joint 2F hardly leaves its offset.
const RARE_OFFSETS: f32 = 2.0;
/// Finer levels would gain nothing.
const FINEST_LEVEL: f32 = 1.0 / 32.0;
/// Bytes before the records: their count and that of the items that passed the screen, padded.
pub const OUTPUT_HEADER: usize = 16;

pub struct Sums<'a> {
    stage: &'a Stage<'a>,
    shifts: Buffer,
    packed_shifts: Buffer,
    /// Vectors that the buffer of packed rows holds.
    packed_room: usize,
    bars: Buffer,
    floors: Buffer,
    pub output: Buffer,
    stack: usize,
    /// That of the last screen.
    stamp: u32,
    /// Packing and screening; `None` in a recalculation.
    screen: Option<[Kernel; 2]>,
    score: Kernel,
    /// The screens of the present selection.
    passes: Vec<Screen>,
}

impl<'a> Sums<'a> {
    pub fn new(
        commands: &mut Commands,
        stage: &'a Stage<'a>,
        memory: &Memory,
        shared: &RowBuffers,
    ) -> Self {
        let (stack, limits) = (commands.gpu.variant.stack, memory.limits);
        let scorer = commands.constant(&[stage.scorer]);
        let shift_count = limits.fines.next_multiple_of(4) * stage.segments();
        let shifts = commands.storage::<u32>(shift_count);
        let packed_shifts = commands.storage::<u8>(shift_count * (stage.bits.shift / 8));
        let stretches = (limits.tile + stage.reach).div_ceil(STRETCH);
        let bars = commands.storage::<Bar>(MOST_SCREENS * stretches);
        let floors = commands.storage::<Floor>(stage.scorer.bands as usize);

        let items = memory.items;
        let [masks, loud] =
            [items, memory.chunk.blocks].map(|count| commands.storage::<u32>(count));
        let worklist = &shared.worklist;
        let records = if stage.is_recalculation {
            limits.entries
        } else {
            MOST_RECORDS
        };
        let output = commands.storage::<u8>(OUTPUT_HEADER + records * size_of::<Record>());

        let detectors = ("DETECTORS", (stage.channels - 1) as f64);
        let screen = (!stage.is_recalculation).then(|| {
            let counts = stage.scorer.screens_by_count();
            let threshold = if counts {
                stage.scorer.count_threshold
            } else {
                -1.0
            };
            let (rows, packed, marks) = (&shared.rows, &shared.packed, &shared.marks);
            let constants = [
                ("COUNT_THRESHOLD", threshold.into()),
                ("BITS", stage.bits.value as f64),
                detectors,
                ("STACK", stack as f64),
                ("SHIFT_BITS", stage.bits.shift as f64),
            ];
            let buffers: Buffers = [&[&bars, rows], &[packed, marks, &masks, &loud, worklist]];
            let pack = commands.kernel(shaders::PACK, "pack", &constants[..3], buffers);
            let inputs = [&packed_shifts, packed, &bars, rows, &loud];
            let buffers: Buffers = [&inputs, &[marks, &masks, worklist]];
            let screen = commands.kernel(shaders::SCREEN, "screen", &constants, buffers);
            [pack, screen]
        });
        let rows = &shared.rows;
        let inputs = [&scorer, &shifts, &floors, rows, worklist, &masks];
        let name = match stage.is_recalculation {
            true => "rescore",
            false => "score",
        };
        let score = commands.kernel(shaders::SCORE, name, &[detectors], [&inputs, &[&output]]);
        Self {
            stage,
            shifts,
            packed_shifts,
            packed_room: memory.chunk.packed,
            bars,
            floors,
            output,
            stack,
            stamp: 0,
            screen,
            score,
            passes: Vec::new(),
        }
    }

    /// Sends a selection's tables up.
    pub fn set_selection(&mut self, commands: &mut Commands, selection: &Selection) {
        let Stage {
            scorer,
            reach,
            bits,
            ..
        } = self.stage;
        let mut bars = Vec::new();
        self.passes.clear();
        let screens = screens(scorer, &selection.floors, selection.bins.clone(), *reach);
        for screen in with_peaks_merged(screens) {
            self.passes.push(Screen {
                summand: screen.summand,
                scale: self.scale(&screen),
                lowest_peak: (screen.bars.iter()).fold(f32::MAX, |low, bar| low.min(bar.peak)),
                first_bar: bars.len() as u32,
                first_packed: 0,
            });
            bars.extend(screen.bars);
        }
        let bytes_of = |shift: &u32| shift.to_le_bytes().into_iter().take(bits.shift / 8);
        let shifts = selection
            .shifts
            .table
            .as_flattened()
            .iter()
            .flat_map(bytes_of);
        commands.write(&self.packed_shifts, 0, &Vec::from_iter(shifts));
        commands.write(&self.shifts, 0, &selection.shifts.table);
        commands.write(&self.floors, 0, &selection.floors);
        commands.write(&self.bars, 0, &bars);
    }

    /// Whether all of each detector's rows must be there before the screens.
    pub fn reads_detectors(&self) -> bool {
        self.passes
            .iter()
            .any(|pass| pass.summand.reads_detectors())
    }

    /// Levels for each unit of the summand. Coarse levels let more templates through, and fine ones clip more values.
    fn scale(&self, screening::Screen { summand, bars }: &screening::Screen) -> f32 {
        if self.stage.scorer.screens_by_count() {
            return 1.0;
        }
        let mut sums: Vec<f32> = bars.iter().map(|bar| bar.sum).collect();
        let (_, &mut bar, _) = sums.select_nth_unstable_by(bars.len() / 2, f32::total_cmp);
        let highest_level = ((1 << (self.stage.bits.value - 1)) - 1) as f32;
        // A bar far above the noise can afford coarser levels.
        let segments = self.stage.segments() as f32;
        let rare_sum =
            summand.offset.max(4.0) * segments + RARE_DEVIATIONS * sum_deviation(segments);
        let spare = (bar - rare_sum) / segments / 2.0;
        // The detectors' values add up to at least the joint one.
        let shares = summand.shares.iter().take(self.stage.data.detectors.len());
        let share = shares.fold(1f32, |least, &own| least.min(own));
        let loudest = summand.offset - summand.knee + (1.0 - share) * LOUDEST_NOISE;
        let range = loudest
            .max(RARE_OFFSETS * summand.offset)
            .max(highest_level * spare.max(FINEST_LEVEL));
        highest_level / range.min(bar.max(1.0))
    }

    pub fn screen(&mut self, commands: &mut Commands, chunk: &Chunk) {
        let Some([pack, screen]) = &self.screen else {
            return;
        };
        let [entries, segments, fines] =
            [chunk.entries, chunk.segments, chunk.fines].map(|count| count as usize);
        let [row, packed, lane] =
            [chunk.row_length, chunk.packed_stride, chunk.lane_length].map(|it| it as usize);
        let (rows, length) = (entries * segments, chunk.packed_length());
        // Packing waits for memory, so it reads the rows once for two screens where there is room.
        let together = (self.packed_room / length).clamp(1, 2);
        for (index, passes) in self.passes.chunks(together).enumerate() {
            self.stamp = self.stamp.wrapping_add(1);
            let next = (passes.get(1)).map(|&next| Screen {
                first_packed: length as u32,
                ..next
            });
            let chunk = Chunk {
                stamp: self.stamp,
                is_first_screen: (index == 0).into(),
                ..*chunk
            };
            let channels = match passes.iter().any(|pass| pass.summand.reads_detectors()) {
                true => self.stage.channels,
                false => 1,
            };
            commands.begin(Step::Packing, || {
                work::packing(
                    rows,
                    channels * row,
                    chunk.value_bytes(),
                    4 * packed * passes.len(),
                )
            });
            let both = Chunk {
                screen: passes[0],
                next_screen: next.unwrap_or(Screen::zeroed()),
                ..chunk
            };
            let along = packed.div_ceil(PACK_WIDTH << chunk.is_truncated);
            commands.dispatch(
                pack,
                &both,
                [along, (segments + 1).min(MOST_WORKGROUPS), entries],
            );
            for own in std::iter::once(passes[0]).chain(next) {
                commands.begin(Step::Screening, || work::screening(rows, 4 * lane, fines));
                let workgroups = [
                    fines.div_ceil(4 * self.stack),
                    lane / SCREEN_POSITIONS,
                    entries,
                ];
                commands.dispatch(
                    screen,
                    &Chunk {
                        screen: own,
                        ..chunk
                    },
                    workgroups,
                );
            }
        }
    }

    pub fn score(&self, commands: &mut Commands, chunk: &Chunk) {
        let [entries, bins, fines] =
            [chunk.entries, chunk.bins, chunk.fines].map(|count| count as usize);
        let workgroups = if self.stage.is_recalculation {
            entries.div_ceil(RESCORE_WIDTH)
        } else {
            (entries * bins.div_ceil(ITEM_BINS) * fines.div_ceil(ITEM_FINES)).min(SCORE_WORKGROUPS)
        };
        commands.begin(Step::Scoring, Work::default);
        commands.dispatch(&self.score, chunk, [workgroups, 1, 1]);
    }
}

/// Packing tests the joint 2F against the peak bars in any screen, so those need none of their own.
fn with_peaks_merged(mut screens: Vec<screening::Screen>) -> Vec<screening::Screen> {
    if let [joint, next, ..] = &mut screens[..]
        && joint.bars.iter().all(|bar| bar.sum == UNREACHABLE)
    {
        for (bar, own) in next.bars.iter_mut().zip(&joint.bars) {
            bar.peak = bar.peak.min(own.peak);
        }
        screens.remove(0);
    }
    screens
}
