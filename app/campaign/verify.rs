//! Checks one result without a replica, by searching small subgrids of its unit again.

use std::ops::{ControlFlow, Range};

use rand::rngs::ChaCha8Rng;
use rand::{RngExt, SeedableRng};

use super::agreement::{Lists, ORBIT_TOLERANCE, PARAMETER_TOLERANCE, agree};
use super::{Campaign, ResultError, Unit};
use crate::formats::{Files, Place, UnitResult, UnitRow};
use crate::lalsuite::Config;
use crate::plan::{self, Plan, Resources, Subgrid};
use crate::search::{GridIndex, SearchCache, SearchJob, Toplists, by_key};
use crate::{Result, Session};

/// A subgrid's extent in fine points and in bins, and the length of its lists.
const SUBGRID_FINES: usize = 256;
const SUBGRID_BINS: usize = 8192;
const SUBGRID_LENGTH: usize = 64;

/// The inner error says why `result` is rejected. The outer one means that it could not be checked.
///
/// The subgrids lie around the top of each list, around `samples` candidates at random, and at one
/// random place. A sender must not know `seed`.
pub async fn verify(
    campaign: &Campaign,
    unit: &Unit<'_>,
    result: &UnitResult<'_>,
    (samples, seed): (usize, u64),
    (files, resources, cache): (&dyn Files, &Resources, &SearchCache),
) -> Result<Result<(), ResultError>> {
    let config = Config::from_args(&campaign.band_args(unit.band), files)?;
    let mut spec = config.spec.clone();
    spec.share.points = Some(unit.points.clone());
    let plan = plan::outline(&spec, files, &mut Vec::new())?.plan;
    let checked = templates(&plan, unit, &result.rows)
        .and_then(|templates| Ok((templates, Lists::new(result, campaign.list_length)?)));
    let (templates, claimed) = match checked {
        Ok(checked) => checked,
        Err(fault) => return Ok(Err(fault)),
    };
    let length = SUBGRID_LENGTH.min(campaign.list_length);
    for subgrid in subgrids(&plan, unit, result, &templates, samples, seed) {
        (spec.share.subgrid, spec.ranking.length) = (Some(subgrid.clone()), length);
        let job = SearchJob {
            spec: &spec,
            resources,
            files,
            device: None,
            band_width: None,
            writer: Some(&config.outputs),
        };
        let (session, go_on) = (Session::default(), |_| ControlFlow::Continue(()));
        let outcome = job.run(cache, &session, go_on).await?;
        let wrong = |problem: ResultError| crate::DeviceError::WrongResults {
            device: "this device".into(),
            evidence: format!("its own result {problem}"),
        };
        let own = UnitResult::parse(&outcome.files[0].1).map_err(|it| wrong(it.into()))?;
        let own = Lists::new(&own, length).map_err(wrong)?;
        let lies_in_subgrid = |place: &Place| {
            GridIndex::at(&plan.grid, *place).is_some_and(|template| {
                template.point(&plan.grid) == subgrid.point
                    && subgrid.fines.contains(&template.fine)
                    && subgrid.bins.contains(&template.bin)
            })
        };
        if let Err(fault) = agree(campaign, &claimed, &own, lies_in_subgrid) {
            return Ok(Err(fault));
        }
    }
    Ok(Ok(()))
}

/// The template of each row, if all are the unit's and have their own parameters.
fn templates(plan: &Plan, unit: &Unit, rows: &[UnitRow]) -> Result<Vec<GridIndex>, ResultError> {
    let (grid, toplists) = (&plan.grid, Toplists::new(plan));
    let template = |row: &UnitRow| {
        let template = GridIndex::at(grid, row.place).filter(|template| {
            unit.points.contains(&template.point(grid))
                && toplists.owns(*template)
                && toplists.sub_band(*template) as u64 == row.sub_band
        });
        let template = template.ok_or(ResultError::OutsideUnit(row.place))?;
        let [f0, f1, f2, _] = grid.at_reference_time(template.spin(grid)).0;
        let (sky, orbit) = grid.target(template.sky);
        let (own, scales) = ([f0, sky.alpha, sky.delta, f1, f2], [f0, 1.0, 1.0, f1, f2]);
        let is_near = |(at, claimed): (usize, f64)| {
            (own[at] - claimed).abs() <= PARAMETER_TOLERANCE * scales[at].abs()
        };
        let last_cells = row.printed.rsplit(' ').map(str::parse::<f64>);
        let orbit = orbit
            .iter()
            .flat_map(|orbit| orbit.values().into_iter().rev());
        let has_orbit = orbit.zip(last_cells).all(|(own, claimed)| {
            claimed.is_ok_and(|claimed| (own - claimed).abs() <= ORBIT_TOLERANCE * own.abs())
        });
        match has_orbit && row.values().take(own.len()).enumerate().all(is_near) {
            true => Ok(template),
            false => Err(ResultError::WrongParameters(row.place)),
        }
    };
    let templates = rows.iter().map(template).collect::<Result<Vec<_>, _>>()?;
    // Borders may leave a unit with fewer templates than a list has room for; then the subgrids find a gap.
    let (found, expected) = (templates.len(), owned_at_least(plan, unit, &toplists));
    if found < expected {
        return Err(ResultError::TooFewCandidates { found, expected });
    }
    Ok(templates)
}

/// Counts the unit's own templates, until they would fill a list or counting takes long.
fn owned_at_least(plan: &Plan, unit: &Unit, toplists: &Toplists) -> usize {
    const MOST_TRIES: usize = 1 << 24;
    let grid = &plan.grid;
    let all = unit.points.clone().flat_map(|point| {
        (0..grid.fine_count()).flat_map(move |fine| {
            (0..grid.fine_frequencies).map(move |bin| GridIndex::of_point(grid, point, fine, bin))
        })
    });
    let owned = all.take(MOST_TRIES).filter(|at| toplists.owns(*at));
    owned.take(plan.ranking.length).count()
}

fn subgrids(
    plan: &Plan,
    unit: &Unit,
    result: &UnitResult,
    templates: &[GridIndex],
    samples: usize,
    seed: u64,
) -> Vec<Subgrid> {
    let (grid, rows, mut random) = (&plan.grid, &result.rows, ChaCha8Rng::seed_from_u64(seed));
    let top = |list: usize| {
        (0..rows.len()).min_by(|&a, &b| by_key(rows[a].keys[list], rows[b].keys[list]))
    };
    let mut chosen = Vec::from_iter((0..result.statistics.len()).filter_map(top));
    chosen.extend((0..samples.min(rows.len())).map(|_| random.random_range(0..rows.len())));
    let mut centres = Vec::from_iter(chosen.into_iter().map(|row| templates[row]));
    let point = random.random_range(unit.points.clone());
    let fine = random.random_range(0..grid.fine_count());
    let bin = random.random_range(0..grid.fine_frequencies);
    centres.push(GridIndex::of_point(grid, point, fine, bin));
    let around = |centre: usize, width: usize, count: usize| -> Range<usize> {
        let first = centre / width * width;
        first..count.min(first + width)
    };
    let mut subgrids: Vec<Subgrid> = Vec::new();
    for centre in centres {
        let subgrid = Subgrid {
            point: centre.point(grid),
            fines: around(centre.fine, SUBGRID_FINES, grid.fine_count()),
            bins: around(centre.bin, SUBGRID_BINS, grid.fine_frequencies),
        };
        if !subgrids.contains(&subgrid) {
            subgrids.push(subgrid);
        }
    }
    subgrids
}
