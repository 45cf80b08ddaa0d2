use super::*;

fn side(splits: &Splits, iteration: usize, side: Side) -> Vec<i64> {
    splits.positions(iteration, side).unwrap()
}

fn roles<'a>(strata: Option<&'a [i64]>, groups: Option<&'a [i64]>) -> Roles<'a> {
    Roles { strata, groups, keys: None }
}

#[test]
fn folds_cover_each_row_once_and_balance_every_stratum() {
    for seed in 0..200 {
        let mut random = Random::new(seed, 99);
        let (rows, folds) = (10 + random.below(200), 2 + random.below(9));
        let strata: Vec<i64> = (0..rows).map(|_| random.below(30).isqrt() as i64).collect();
        let splits =
            Splits::new(Scheme::Folds(folds), 1, rows, seed, roles(Some(&strata), None)).unwrap();
        let tests: Vec<_> = (0..folds).map(|fold| side(&splits, fold, Side::Test)).collect();
        for (fold, test) in tests.iter().enumerate() {
            let mut both = [test.clone(), side(&splits, fold, Side::Train)].concat();
            both.sort_unstable();
            assert!(both.into_iter().eq(0..rows as i64));
        }
        assert_eq!(tests.concat().len(), rows);
        for stratum in 0..6 {
            let held = tests
                .iter()
                .map(|test| test.iter().filter(|&&row| strata[row as usize] == stratum).count());
            assert!(held.clone().max().unwrap() - held.min().unwrap() <= 1);
        }
    }
}

#[test]
fn a_holdout_is_within_one_row_of_its_ratio_in_every_stratum() {
    let strata: Vec<i64> = (0..100i64).map(i64::isqrt).collect();
    for seed in 0..100 {
        let splits =
            Splits::new(Scheme::Holdout(0.7), 1, 100, seed, roles(Some(&strata), None)).unwrap();
        let train = side(&splits, 0, Side::Train);
        assert_eq!(train.len(), 70);
        for stratum in 0..10 {
            let held = train.iter().filter(|&&row| strata[row as usize] == stratum).count();
            assert!((held as f64 - 0.7 * (2 * stratum + 1) as f64).abs() < 1.0);
        }
    }
}

#[test]
fn groups_stay_whole_and_no_side_is_empty() {
    for seed in 0..200 {
        let mut random = Random::new(seed, 99);
        let groups: Vec<i64> = (0..80)
            .map(|row| if row < 4 { row } else { random.below(40).isqrt() as i64 })
            .collect();
        let strata: Vec<i64> = (0..80).map(|_| random.below(3) as i64).collect();
        for scheme in [Scheme::Folds(4), Scheme::Holdout(0.98)] {
            let splits =
                Splits::new(scheme, 2, 80, seed, roles(Some(&strata), Some(&groups))).unwrap();
            for i in 0..splits.iterations() {
                let (train, test) = (side(&splits, i, Side::Train), side(&splits, i, Side::Test));
                assert!(!train.is_empty() && !test.is_empty() && train.len() + test.len() == 80);
                assert!(
                    test.iter()
                        .all(|&a| train.iter().all(|&b| groups[a as usize] != groups[b as usize]))
                );
            }
        }
    }
}

#[test]
fn impossible_splits_are_refused() {
    assert!(Splits::new(Scheme::Folds(4), 1, 3, 0, roles(None, None)).is_err());
    assert!(Splits::new(Scheme::Folds(3), 1, 4, 0, roles(None, Some(&[1, 1, 2, 2]))).is_err());
    assert!(Splits::new(Scheme::Holdout(0.99), 1, 10, 0, roles(None, None)).is_err());
    assert!(Splits::new(Scheme::Holdout(f64::NAN), 1, 10, 0, roles(None, None)).is_err());
}
