/// ```
/// assert_eq!(shop::first(&[3]), 4);
/// ```
pub fn first(prices: &[u32]) -> u32 {
    prices[0]
}

#[cfg(feature = "broken")]
pub fn total() -> u32 {
    "three"
}

#[cfg(test)]
mod tests {
    #[test]
    fn passes() {
        assert!(std::panic::catch_unwind(|| panic!("expected")).is_err());
    }

    #[test]
    fn adds_up() {
        assert_eq!(1 + 2, 4, "items in the cart");
    }

    #[test]
    fn finds_first() {
        super::first(&[]);
    }

    #[test]
    fn pays() -> Result<(), String> {
        Err("card declined".into())
    }

    #[test]
    #[should_panic]
    fn refuses() {}

    #[test]
    fn joins() {
        std::thread::spawn(|| panic!("the queue is closed")).join().unwrap();
    }
}
