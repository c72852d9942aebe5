//go:build linux

package testcluster

import (
	"bytes"
	"encoding/json"
	"io"
	"os"
	"slices"
	"sync"
	"time"
)

// Request is an entry of the API server's audit log.
type Request struct {
	Verb       string
	RequestURI string
	UserAgent  string
	User       struct{ Username string }
	ObjectRef  struct{ Resource, Subresource, Namespace, Name string }
	Received   time.Time `json:"requestReceivedTimestamp"`
}

type auditLog struct {
	path     string
	mu       sync.Mutex
	offset   int64
	requests []Request
}

// Requests returns the requests so far that keep says to keep. Those of the test's own administrator are not logged.
func (c *Cluster) Requests(keep func(Request) bool) ([]Request, error) {
	log := &c.audit
	log.mu.Lock()
	defer log.mu.Unlock()
	file, err := os.Open(log.path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	fresh, err := io.ReadAll(io.NewSectionReader(file, log.offset, 1<<40))
	if err != nil {
		return nil, err
	}
	for line := range bytes.Lines(fresh[:bytes.LastIndexByte(fresh, '\n')+1]) {
		var request Request
		if err := json.Unmarshal(line, &request); err != nil {
			return nil, err
		}
		log.requests, log.offset = append(log.requests, request), log.offset+int64(len(line))
	}
	return slices.DeleteFunc(slices.Clone(log.requests), func(r Request) bool { return !keep(r) }), nil
}
