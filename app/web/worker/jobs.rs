//! Dispatches each job, and runs those that are one call of the library.

use std::ops::ControlFlow;

use chirpless::internal::SearchJob;
use chirpless::internal::bench::{Bench, Extent, Unit};
use chirpless::internal::data::survey::survey;
use chirpless::internal::study::{self, Estimate};
use chirpless::{DeviceChoice, Resources, Result, Search};

use super::context::{ByName, Context, progress};
use super::{demo, identify, pool, search, toplist};
use crate::protocol::{Benchmark, DeviceOption, Failure, Job, Output, Timing};

pub async fn perform(job: Job, context: &Context) -> Result<Output, Failure> {
    let (command, files) = (&context.command, &context.files);
    let names = || Vec::from_iter(command.files.iter().map(|file| file.name.clone()));
    Ok(match job {
        Job::Search(options) => {
            Output::Search(search::run(context, options, command, files).await?.0)
        }
        Job::Scene(request) => Output::Scene(demo::scene(context, &request).await?),
        Job::Demo(request, options) => Output::Search(demo::run(context, &request, options).await?),
        Job::Survey => Output::Survey(survey(&names(), files, &mut progress())),
        Job::Identify => Output::Identify(identify::identify(&names(), files)),
        Job::ParseFlags => Output::ParseFlags(identify::parse_flags(&command.args, files)?),
        Job::Estimate => Output::Estimate(estimate(context).await?),
        Job::Csv(name) => Output::Csv(toplist::csv(&name, files)?),
        Job::Toplist(name) => Output::Toplist(toplist::read(&name, files)?),
        Job::RecordedFlags(name) => {
            Output::ParseFlags(toplist::recorded_flags(&name, &ByName(context))?)
        }
        Job::Step(_)
        | Job::Conclude(..)
        | Job::Plan(_)
        | Job::Cluster { .. }
        | Job::FollowUp(_) => {
            unreachable!("jobs.js sends these to the analysis")
        }
        Job::SelfTest(device) => {
            Output::SelfTest(context.device(&Search::self_test(&resources(device)).await?))
        }
        Job::Bench(device, seconds) => Output::Bench(bench(context, device, seconds).await?),
        Job::Engine(port) => match pool::serve_engine(context, &port).await? {},
        Job::Reader(port) => pool::serve_reader(context, &port).await?,
        Job::Synthesiser(port) => pool::serve_synthesiser(&port).await,
    })
}

fn resources(device: DeviceOption) -> Resources {
    let mut resources = Resources::default();
    resources.device = match device {
        DeviceOption::Auto => DeviceChoice::Auto,
        DeviceOption::Gpu => DeviceChoice::Gpu,
        DeviceOption::Cpu => DeviceChoice::Cpu,
    };
    resources
}

async fn estimate(context: &Context) -> Result<Estimate> {
    let config = context.config()?;
    let mut estimate = study::estimate(SearchJob::of(&config, &context.files)).await?;
    let pool = pool::engines(&context.command, config.resources.threads);
    let (method, bytes) = (config.spec().coherent.method, estimate.host_bytes as f64);
    if estimate.gpu_bytes == 0
        && let Some(workers) = pool.size(method, &config.resources, estimate.templates, bytes)
    {
        estimate.seconds /= workers as f64;
        estimate.host_bytes *= workers as u64;
    }
    Ok(estimate)
}

async fn bench(context: &Context, device: DeviceOption, seconds: f64) -> Result<Benchmark> {
    let (extent, proceed) = (Extent::Seconds(seconds), |_| ControlFlow::Continue(()));
    let bench = Bench::new(&resources(device), &context.files, proceed).await?;
    let mut units = Vec::new();
    for &unit in Unit::ALL {
        let measured = bench.measure(unit, extent, proceed).await?;
        units.push(Timing {
            unit: unit.name().into(),
            seconds: measured.seconds,
            rate: measured.sweep_rate(),
        });
    }
    let device = context.device(bench.device());
    Ok(Benchmark { device, units })
}
