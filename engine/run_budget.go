package engine

import (
	"cmp"
	"fmt"

	"github.com/awf/awf/internal/hint"
)

// Budget limits what a run's agents may use, over all its attempts. Once a limit is
// reached no turn starts, and the operation that wanted one fails with a [StopError].
// Turns that are under way go on, so a run can exceed its budget by what those use.
type Budget struct {
	// CostUSD limits the cost, as far as harnesses report it. Zero is no limit.
	CostUSD float64 `json:"cost_usd,omitempty"`
	// Tokens limits the sum of input and output tokens. Zero is no limit.
	Tokens int64 `json:"tokens,omitempty"`
}

// or returns b, with the limits of earlier in place of those that b lacks.
func (b Budget) or(earlier Budget) Budget {
	return Budget{CostUSD: cmp.Or(b.CostUSD, earlier.CostUSD), Tokens: cmp.Or(b.Tokens, earlier.Tokens)}
}

// check returns a [StopError] if used has reached a limit.
func (b Budget) check(used Usage) error {
	// A sum of costs such as ten times 0.1 falls just short of the whole.
	const rounding = 1e-9
	if b.CostUSD > 0 && used.CostUSD >= b.CostUSD-rounding {
		reason := fmt.Sprintf("the agents have cost $%.2f, and the limit is $%.2f", used.CostUSD, b.CostUSD)
		return spentBudget(reason, "--max-cost")
	}
	if tokens := used.InputTokens + used.OutputTokens; b.Tokens > 0 && tokens >= b.Tokens {
		reason := fmt.Sprintf("the agents have used %d tokens, and the limit is %d", tokens, b.Tokens)
		return spentBudget(reason, "--max-tokens")
	}
	return nil
}

// budgetError tells a spent budget from the workflow's own [StopError]. Nothing that the
// stage did is at fault, so it counts as interrupted.
type budgetError struct{ error }

func (e budgetError) Unwrap() error { return e.error }

func spentBudget(reason, flag string) error {
	return hint.With(budgetError{&StopError{Reason: reason}}, "continue the run with a higher %s", flag)
}

func (r *Run) checkBudget() (err error) {
	r.journal.read(func(h *history) { err = h.budget.check(h.status.Usage) })
	return err
}

// Usage returns what the run's agents have used in the turns that have ended, over all attempts.
func (r *Run) Usage() (used Usage) {
	r.journal.read(func(h *history) { used = h.status.Usage })
	return used
}
