//! Lists of templates on a band that stays loaded between calls.

use std::ops::{ControlFlow, Range};
use std::sync::Arc;

use crate::data::{Data, LocalNoise};
use crate::engine::list::{Evaluator, FStatistic, SftSequence};
use crate::engine::{Device, SharedDevice};
use crate::formats::Files;
use crate::parallel::*;
use crate::plan::{Coherent, DataSpec, DeviceChoice, ListedSfts, Segments};
use crate::{Error, GpsTime, Result, Template};

/// The most bins of all SFTs that are loaded together, unless one template needs more. They take 0.9 GB.
const MOST_BINS: usize = if cfg!(test) { 1 << 18 } else { 7 << 24 };
/// The CPU has done so many pairs of a template and an SFT by the time that a GPU answers.
const LEAST_GPU_WORK: usize = if cfg!(test) { 1 << 8 } else { 1 << 16 };
/// Bins that are loaded on each side beyond need.
const MARGIN: i64 = 64;
const METHOD: Coherent = Coherent::DEMODULATION;

type Band = Arc<(Data, LocalNoise)>;

self_cell::self_cell!(
    struct Kept {
        owner: (SharedDevice, Band),
        #[covariant, async_builder]
        dependent: Evaluator,
    }
);

/// What the calls with the same settings share.
pub(super) struct Lists {
    settings: (DataSpec, Segments, DeviceChoice),
    pub sfts: ListedSfts,
    pub device: SharedDevice,
    band: Option<Band>,
    /// On the CPU and on the GPU.
    evaluators: [Option<Kept>; 2],
}

impl Lists {
    /// `earlier`, if it has these settings.
    pub fn reusing(
        earlier: Option<Self>,
        settings: (DataSpec, Segments, DeviceChoice),
        files: &dyn Files,
    ) -> Result<Self> {
        let device = match earlier {
            Some(earlier) if earlier.settings == settings => return Ok(earlier),
            Some(earlier) if earlier.settings.2 == settings.2 => earlier.device,
            _ => SharedDevice::open(&settings.2),
        };
        Ok(Self {
            sfts: ListedSfts::read(&settings.0, &settings.1, files)?,
            settings,
            device,
            band: None,
            evaluators: [None, None],
        })
    }

    /// What `reduce` makes of each template's values. They depend on no other template, and on no earlier call.
    pub async fn evaluate<T: Clone>(
        &mut self,
        (templates, reference_time): (&[Template], GpsTime),
        files: &dyn Files,
        reduce: fn(FStatistic) -> T,
        progress: &mut dyn FnMut(f64) -> ControlFlow<()>,
    ) -> Result<Vec<T>> {
        let sfts = &self.sfts;
        let bins = templates.par_iter().with_min_len(1024);
        let bins: Vec<_> = bins
            .map(|own| sfts.bins_of(own, reference_time, METHOD))
            .collect();
        let bins = bins.into_iter().collect::<Result<Vec<_>>>()?;
        // Templates of near frequencies read the same memory.
        let mut order = Vec::from_iter(0..templates.len());
        order.sort_unstable_by_key(|&at| bins[at].start + bins[at].end);
        let (count, mut values) = (self.sfts.count(), vec![None; templates.len()]);
        let mut done = 0;
        while done < order.len() {
            let (mut needed, mut end) = (bins[order[done]].clone(), done + 1);
            while let Some(wider) = order.get(end).map(|&at| hull(&needed, &bins[at]))
                && (wider == needed || self.fits(&wider))
            {
                (needed, end) = (wider, end + 1);
            }
            let (band, order) = (self.load(needed, files)?, &order[done..end]);
            let own = Vec::from_iter(order.iter().map(|&at| templates[at]));
            let edges = Vec::from_iter(order.iter().map(|&at| band.1.edges(&bins[at])));
            let shared = self.device.clone();
            let work = async |device: &Device| {
                let on_gpu = matches!(device, Device::Gpu(_)) && own.len() * count > LEAST_GPU_WORK;
                let evaluator = self.evaluator(on_gpu, &band, reference_time).await?;
                let mut taken = 0;
                let take = &mut |found: FStatistic| {
                    found.check_band(&own[taken])?;
                    values[order[taken]] = Some(reduce(found));
                    taken += 1;
                    match progress((done + taken) as f64 / templates.len() as f64) {
                        ControlFlow::Continue(()) => Ok(()),
                        ControlFlow::Break(()) => Err(Error::Cancelled),
                    }
                };
                evaluator.evaluate_locally(&own, &edges, take).await
            };
            shared.run(&mut Vec::new(), work).await?;
            done = end;
        }
        Ok(values.into_iter().flatten().collect())
    }

    fn fits(&self, bins: &Range<i64>) -> bool {
        (bins.end - bins.start) as f64 * self.sfts.count() as f64 <= MOST_BINS as f64
    }

    /// A band that holds `needed`. A new one has a margin and joins the old one, as far as both are cheap.
    fn load(&mut self, needed: Range<i64>, files: &dyn Files) -> Result<Band> {
        let old = self.band.as_ref().map(|band| band.0.kept.indices());
        if let Some(band) = &self.band
            && old.as_ref().is_some_and(|old| hull(old, &needed) == *old)
        {
            return Ok(band.clone());
        }
        (self.band, self.evaluators) = Default::default();
        let joined = old
            .map(|old| hull(&old, &needed))
            .filter(|own| self.fits(own));
        let joined = joined.unwrap_or(needed.clone());
        // Growing by a share of its width, a band is loaded only a few times.
        let margin = MARGIN + (joined.end - joined.start) / 4;
        let wide = Some(joined.start - margin..joined.end + margin).filter(|own| self.fits(own));
        let wide = hull(&self.sfts.held_of(wide.unwrap_or(joined)), &needed);
        // Only what is needed may be at fault.
        let band = (self.sfts.load(wide.into(), files))
            .or_else(|_| self.sfts.load(needed.into(), files))?;
        Ok(self.band.insert(Arc::new(band)).clone())
    }

    async fn evaluator(
        &mut self,
        on_gpu: bool,
        band: &Band,
        time: GpsTime,
    ) -> Result<&Evaluator<'_>> {
        let slot = &mut self.evaluators[usize::from(on_gpu)];
        let kept = match slot.take() {
            Some(kept) => kept,
            None => {
                Kept::try_new(
                    (self.device.clone(), band.clone()),
                    async |(shared, band)| {
                        let device = if on_gpu {
                            shared.device().await?
                        } else {
                            &Device::Cpu
                        };
                        Evaluator::with_noise(device, (&band.0, Some(&band.1)), time, METHOD.terms)
                            .await
                    },
                )
                .await?
            }
        };
        let kept = slot.insert(kept);
        kept.with_dependent_mut(|(_, band), evaluator| {
            if evaluator.sequence.reference_time != time {
                evaluator.sequence = SftSequence::new(&band.0, time);
            }
        });
        Ok(kept.borrow_dependent())
    }
}

fn hull(a: &Range<i64>, b: &Range<i64>) -> Range<i64> {
    a.start.min(b.start)..a.end.max(b.end)
}
