package engine

import "context"

// locate returns an event that names the stage and the item that ctx is within.
func (r *Run) locate(ctx context.Context, e Event) Event {
	e.Item, _ = ctx.Value(itemName{}).(string)
	return e
}
