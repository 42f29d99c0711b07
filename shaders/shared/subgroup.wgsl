// Of the active threads that share the first one's report, only that one makes it. Near a loud line
// nearly all of them do. Holds for any subgroup size and any arrangement of threads.
fn speaks_for(report: vec2u) -> bool {
    let repeats_first = all(report == subgroupBroadcastFirst(report));
    return subgroupExclusiveAdd(1u) == 0 || !repeats_first;
}
