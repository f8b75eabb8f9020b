pub(super) fn check(_: &crate::pipeline::Pipeline) -> Result<(Vec<super::Finding>, String), crate::pipeline::Error> {
    Ok((Vec::new(), String::new()))
}
