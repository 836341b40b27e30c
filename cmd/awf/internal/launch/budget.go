package launch

import (
	"fmt"
	"math"
	"strconv"
	"strings"
)

// SetMaxCost takes the value of --max-cost.
func (l *Launcher) SetMaxCost(flag string) error {
	dollars, err := strconv.ParseFloat(strings.TrimPrefix(flag, "$"), 64)
	if err != nil || dollars <= 0 || math.IsNaN(dollars) || math.IsInf(dollars, 0) {
		return fmt.Errorf("%q is not an amount of dollars above 0, such as 20 or 2.50", flag)
	}
	l.Options.Budget.CostUSD = dollars
	return nil
}

// SetMaxTokens takes the value of --max-tokens.
func (l *Launcher) SetMaxTokens(flag string) error {
	tokens, err := strconv.ParseInt(flag, 10, 64)
	if err != nil || tokens <= 0 {
		return fmt.Errorf("%q is not a whole number above 0, such as 500000", flag)
	}
	l.Options.Budget.Tokens = tokens
	return nil
}
