//! What has been spent on models, and what is set aside for the calls that are under way. The meter holds both to a cap.

use std::collections::HashMap;
use std::sync::Arc;

use copydesk_platform::text::thousands;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use crate::dollars::Dollars;
use crate::event::CallUsage;

/// An amount that is spent or may be. A call whose cost is unknown counts in tokens.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Budget {
    pub dollars: f64,
    pub tokens: u64,
}

impl Budget {
    /// What a call has spent. A borrowed or a list price is no charge.
    pub(crate) fn of(CallUsage { usage, priced_as, .. }: &CallUsage) -> Self {
        let tokens = if usage.cost.is_none() { u64::from(usage.input) + u64::from(usage.output) } else { 0 };
        Self { dollars: usage.cost.filter(|_| priced_as.is_none()).unwrap_or(0.0), tokens }
    }

    pub fn less(self, other: Self) -> Self {
        Self { dollars: (self.dollars - other.dollars).max(0.0), tokens: self.tokens.saturating_sub(other.tokens) }
    }

    /// `None` if it is nothing.
    pub fn in_words(self) -> Option<String> {
        let dollars = (self.dollars > 0.0).then(|| format!("${:.4}", self.dollars));
        let tokens = (self.tokens > 0).then(|| format!("{} tokens at an unknown price", thousands(self.tokens)));
        let parts: Vec<_> = dollars.into_iter().chain(tokens).collect();
        (!parts.is_empty()).then(|| parts.join(" and "))
    }

    pub fn at_most(self, other: Self) -> Self {
        Self { dollars: self.dollars.min(other.dollars), tokens: self.tokens.min(other.tokens) }
    }
}

/// The spending of one run, or of several that share a cap. Clones share it.
#[derive(Clone, Default)]
pub struct Spending(Arc<Mutex<Accounts>>);

#[derive(Default)]
struct Accounts {
    spent: (Dollars, u64),
    reserved: (Dollars, u64),
    /// What each model's last call cost, or 0 if that is unknown.
    last_costs: HashMap<String, f64>,
    /// How many tool calls are being made at once.
    parallel_calls: u32,
}

/// An amount set aside for a call. Dropping it releases that.
pub struct Reservation(Spending, Budget);

impl Spending {
    pub fn spent(&self) -> Budget {
        let (dollars, tokens) = self.0.lock().spent;
        Budget { dollars: dollars.into(), tokens }
    }

    /// Sets `amount` aside, unless that would pass `cap`. What costs nothing always fits.
    pub fn reserve(&self, amount: Budget, cap: Budget) -> Option<Reservation> {
        let mut accounts = self.0.lock();
        let reserved = (accounts.reserved.0 + amount.dollars.into(), accounts.reserved.1.saturating_add(amount.tokens));
        let is_over = amount.dollars > 0.0 && f64::from(accounts.spent.0 + reserved.0) > cap.dollars
            || amount.tokens > 0 && accounts.spent.1.saturating_add(reserved.1) > cap.tokens;
        (!is_over).then(|| {
            accounts.reserved = reserved;
            Reservation(self.clone(), amount)
        })
    }

    pub fn set_parallel_calls(&self, calls: usize) {
        self.0.lock().parallel_calls = calls as u32;
    }

    /// What a sub-agent in one of those calls may spend. Each has its own accounts, so each gets only its share.
    pub fn share_left(&self, cap: Budget) -> Budget {
        let left = cap.less(self.spent());
        let shares = self.0.lock().parallel_calls.max(1);
        Budget { dollars: left.dollars / f64::from(shares), tokens: left.tokens / u64::from(shares) }
    }

    pub fn has_reservations(&self) -> bool {
        self.0.lock().reserved != (Dollars::ZERO, 0)
    }

    /// `None` until the model has answered.
    pub fn last_cost(&self, model: &str) -> Option<f64> {
        self.0.lock().last_costs.get(model).copied()
    }

    pub fn set_last_cost(&self, model: &str, dollars: f64) {
        self.0.lock().last_costs.insert(model.into(), dollars);
    }

    pub(crate) fn add(&self, amount: Budget) {
        let (dollars, tokens) = &mut self.0.lock().spent;
        *dollars += amount.dollars.into();
        *tokens += amount.tokens;
    }
}

impl Drop for Reservation {
    fn drop(&mut self) {
        let (dollars, tokens) = &mut self.0.0.lock().reserved;
        *dollars -= self.1.dollars.into();
        *tokens = tokens.saturating_sub(self.1.tokens);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn calls_that_add_up_to_the_cap_exactly_fit_under_it_in_any_order() {
        let spending = Spending::default();
        let reserve = |dollars| spending.reserve(Budget { dollars, tokens: 0 }, Budget { dollars: 0.6, tokens: 0 });
        for costs in [[0.1, 0.2, 0.3], [0.3, 0.2, 0.1]] {
            let under_way = costs.map(reserve);
            assert!(under_way.iter().all(Option::is_some), "{costs:?}");
            assert!(reserve(1e-9).is_none() && reserve(0.0).is_some());
        }
    }

    #[test]
    fn sub_agents_that_run_at_once_share_what_is_left() {
        let spending = Spending::default();
        spending.add(Budget { dollars: 0.25, tokens: 100 });
        spending.set_parallel_calls(3);
        assert_eq!(spending.share_left(Budget { dollars: 1.0, tokens: 1_000 }), Budget { dollars: 0.25, tokens: 300 });
    }
}
