//! Deals jobs out to shards.
//!
//! This is Graham's longest-processing-time rule: the costliest job that is left goes to the shard
//! with the least load. An estimate is far better within a kind of job than between kinds, so the
//! load of the job's own kind counts several times over. Every shard then has about the same mix.

use std::{cmp::Reverse, collections::HashMap};

use crate::{files::Digest, store::record::Cost};

/// How many more times the load of a job's own kind counts.
const OWN_KIND: u64 = 3;

/// The keys of the jobs that fall to shard `index` of `count`, costliest first. The order of `jobs`
/// does not matter.
pub(super) fn share(mut jobs: Vec<(Digest, Cost)>, index: usize, count: usize) -> Vec<Digest> {
    jobs.sort_unstable_by_key(|&(key, cost)| (Reverse(cost.micros), key));
    let count = count.min(jobs.len());
    let mut totals = vec![0; count];
    let mut by_kind = HashMap::new();
    let own = jobs.into_iter().filter(|(_, cost)| {
        let loads = by_kind.entry(cost.kind).or_insert_with(|| vec![0; count]);
        let least = (0..count).min_by_key(|&shard| totals[shard] + OWN_KIND * loads[shard]);
        let least = least.expect("there is a shard for each job, or more jobs than shards");
        // Every job costs its transfers.
        let load = u64::from(cost.micros) + 200;
        totals[least] += load;
        loads[least] += load;
        least == index
    });
    own.map(|(key, _)| key).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Three kinds whose costs range over a factor of a hundred.
    fn jobs(count: u32) -> Vec<(Digest, Cost)> {
        let rng = &mut fastrand::Rng::with_seed(1);
        let job = |number: u32| {
            let cost = Cost { kind: (number % 3) as u16, micros: 10_000 * rng.u32(1..=10).pow(2) };
            (Digest::of(&number.to_le_bytes()), cost)
        };
        (0..count).map(job).collect()
    }

    #[test]
    fn every_job_falls_to_one_shard_whatever_order_each_shard_meets_them_in() {
        for (mut jobs, count) in [(jobs(200), 8), (jobs(3), 8), (jobs(0), 2), (jobs(5), 1)] {
            let mut dealt = Vec::new();
            for index in 0..count {
                fastrand::Rng::with_seed(index as u64).shuffle(&mut jobs);
                dealt.extend(share(jobs.clone(), index, count));
            }
            let mut all: Vec<_> = jobs.iter().map(|job| job.0).collect();
            all.sort();
            dealt.sort();
            assert_eq!(dealt, all);
        }
    }

    #[test]
    fn shards_are_even_though_one_kind_costs_ten_times_its_estimate() {
        let jobs = jobs(240);
        let real = |cost: Cost| f64::from(cost.micros) * if cost.kind == 0 { 10.0 } else { 1.0 };
        let costs: HashMap<_, _> = jobs.iter().map(|&(key, cost)| (key, real(cost))).collect();
        let mean = costs.values().sum::<f64>() / 8.0;
        for index in 0..8 {
            let own = share(jobs.clone(), index, 8);
            let load: f64 = own.iter().map(|key| costs[key]).sum();
            assert!(load < 1.05 * mean, "{load} against {mean}");
        }
    }
}
