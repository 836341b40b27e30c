package engine

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"sync"
)

// Item says how a later attempt knows an item of [Run.EachWith].
type Item struct {
	// Name is what the item's value is saved under.
	Name string
	// ByPosition says that Name describes the item but does not identify it. Such an item is
	// known by its position, and is redone if the length of the list changes.
	ByPosition bool
	// FormerName, unless empty, is the Name that an earlier version of the caller gave the item.
	// It did not tell the item from others, so what was saved under it is forgotten.
	FormerName string
}

// An itemList holds the names that a stage's items are saved under. Its id tells it from other lists.
type itemList struct {
	id, formerID       string
	names, formerNames []string
	byPosition         bool // true of any of the items
	// ambiguous says that other lists have the same formerID, such as this one in another order.
	ambiguous bool
}

// positionSuffix matches the end of the name of an item that is known by its position.
var positionSuffix = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(` \(\d+ of \d+\)$`) })

func newItemList(items []Item) *itemList {
	list := new(itemList)
	names := make([]string, len(items))
	formerNames := make([]string, len(items))
	for i, item := range items {
		names[i] = item.Name
		formerNames[i] = cmp.Or(item.FormerName, item.Name)
		if formerNames[i] != item.Name {
			list.ambiguous = true
		}
		if item.ByPosition {
			names[i] = fmt.Sprintf("%s (%d of %d)", item.Name, i+1, len(items))
			list.byPosition = true
		}
	}
	list.id = listID(names)
	list.names = uniqueNames(names)
	list.formerID = listID(formerNames)
	list.formerNames = uniqueNames(formerNames)
	return list
}

func listID(names []string) string {
	return fmt.Sprintf("%.8x", sha256.Sum256(fmt.Appendf(nil, "%q", names)))
}

// uniqueNames adds a tab and its count to each repeat of a name.
func uniqueNames(items []string) []string {
	names := make([]string, len(items))
	seen := map[string]int{}
	for i, item := range items {
		seen[item]++
		names[i] = item
		if seen[item] > 1 {
			names[i] = fmt.Sprintf("%s\t%d", item, seen[item])
		}
	}
	return names
}

// renamed returns the names that have changed, by what they were.
func (l *itemList) renamed() map[string]string {
	renamed := map[string]string{}
	for i, former := range l.formerNames {
		if former != l.names[i] {
			renamed[former] = l.names[i]
		}
	}
	return renamed
}

// outdated returns the items of a stage's history that can no longer be matched with an item:
// those that were known by their position in another list, or by a former name.
func (l *itemList) outdated(past *stageHistory) []string {
	if past == nil || past.itemsID == l.id {
		return nil
	}
	absent := map[string]bool{}
	for _, name := range past.knownItems() {
		absent[name] = true
	}
	for _, name := range l.names {
		delete(absent, name)
	}

	renamed := l.renamed()
	return slices.DeleteFunc(slices.Sorted(maps.Keys(absent)), func(name string) bool {
		if name == "" {
			// These tasks may belong to any item, since the log does not say.
			return !l.byPosition
		}
		return renamed[name] == "" && !positionSuffix().MatchString(name)
	})
}

// renameItems gives a stage's items their present names, if it has this list under the former ones.
func (r *Run) renameItems(stage string, list *itemList) error {
	var former bool
	r.journal.read(func(h *history) {
		past := h.stage(stage)
		former = past != nil && past.itemsID == list.formerID
	})
	if !former || list.ambiguous || list.formerID == list.id {
		return nil
	}
	return r.journal.commit(Event{Type: EventItemsRenamed, Stage: stage, ID: list.id, Renamed: list.renamed()})
}

func (r *Run) forgetOutdatedItems(stage string, list *itemList) error {
	var outdated []string
	r.journal.read(func(h *history) { outdated = list.outdated(h.stage(stage)) })
	if len(outdated) == 0 {
		return nil
	}
	return r.journal.commit(Event{Type: EventItemsForgotten, Stage: stage, Names: outdated})
}
