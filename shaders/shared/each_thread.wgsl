// Without subgroups, every thread reports for itself.
fn speaks_for(report: vec2u) -> bool {
    return true;
}
