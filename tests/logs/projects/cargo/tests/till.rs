#[test]
fn warms_up() {
    assert!(std::fs::create_dir("warm").is_err(), "the cache is cold");
}

#[test]
fn never_works() {
    assert!(Vec::<u32>::new().len() > 0);
}

#[test]
fn aborts() {
    std::process::abort();
}

#[test]
fn waits() {
    std::thread::sleep(std::time::Duration::from_secs(5));
}
