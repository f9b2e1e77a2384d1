//! Who takes which queue. No server decides it: every member of a group sorts the same two lists and works out
//! its own share, so all members, whatever their language, must use the same rule (Java's
//! `AllocateMessageQueueAveragely`).

/// Deals the sorted queues in contiguous runs; the first `queues % members` members get one more.
///
/// Two members with one id both find the first of its two places, so the other place's queues go to nobody.
pub fn allocate_averagely<Q: Ord + Clone>(queues: &[Q], member_ids: &[String], my_id: &str) -> Vec<Q> {
    if !member_ids.iter().any(|id| id == my_id) {
        return Vec::new();
    }
    // Java orders strings by UTF-16 code unit.
    let place = member_ids.iter().filter(|id| id.encode_utf16().lt(my_id.encode_utf16())).count();
    let (each, left_over) = (queues.len() / member_ids.len(), queues.len() % member_ids.len());
    let first = place * each + place.min(left_over);
    let count = each + usize::from(place < left_over);

    let mut sorted = queues.to_vec();
    sorted.sort();
    sorted[first..first + count].to_vec()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shares(queue_count: u32, ids: &[&str]) -> Vec<Vec<u32>> {
        let queues: Vec<u32> = (0..queue_count).rev().collect();
        let members: Vec<String> = ids.iter().map(|id| id.to_string()).collect();
        ids.iter().map(|id| allocate_averagely(&queues, &members, id)).collect()
    }

    #[test]
    fn the_first_members_by_id_take_the_left_over_queues() {
        assert_eq!(shares(5, &["b", "a"]), [vec![3, 4], vec![0, 1, 2]]);
        assert_eq!(shares(8, &["a", "b", "c"]), [vec![0, 1, 2], vec![3, 4, 5], vec![6, 7]]);
    }

    #[test]
    fn members_beyond_the_queues_get_nothing() {
        assert_eq!(shares(2, &["a", "b", "c"]), [vec![0], vec![1], vec![]]);
    }

    #[test]
    fn a_shared_id_leaves_queues_to_nobody() {
        assert_eq!(shares(4, &["a", "a"]), [vec![0, 1], vec![0, 1]]);
    }

    #[test]
    fn a_client_that_the_broker_does_not_list_takes_nothing() {
        assert!(allocate_averagely(&[0, 1], &["a".to_string()], "b").is_empty());
        assert!(allocate_averagely(&[0, 1], &[], "b").is_empty());
    }
}
