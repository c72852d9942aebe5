package provider

import "sync"

// runningWaits counts the waits that run at once, each of which holds one of Terraform's slots.
type runningWaits struct {
	mu sync.Mutex
	// peaks has an entry for each running wait: the most that have run at once since it began.
	peaks map[*int]bool
}

// begin counts a wait until end is called, which returns the most that ran at once in that time.
func (r *runningWaits) begin() (end func() int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.peaks == nil {
		r.peaks = map[*int]bool{}
	}
	own := new(int)
	r.peaks[own] = true
	for peak := range r.peaks {
		*peak = max(*peak, len(r.peaks))
	}
	return func() int {
		r.mu.Lock()
		defer r.mu.Unlock()
		delete(r.peaks, own)
		return *own
	}
}
