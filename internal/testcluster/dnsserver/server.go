// Package dnsserver is a DNS server for tests. It speaks for every zone, caches nothing and takes RFC 2136 updates.
package dnsserver

import (
	"net"
	"slices"
	"strings"
	"sync"

	"github.com/miekg/dns"
)

// Server is a running server.
type Server struct {
	// Address is the host and port it listens on, over UDP.
	Address string

	udp     *dns.Server
	mu      sync.Mutex
	records []dns.RR
	asked   []string
}

// Start serves the records, which are lines of a zone file.
func Start(address string, records ...string) (*Server, error) {
	conn, err := net.ListenPacket("udp", address)
	if err != nil {
		return nil, err
	}
	s := &Server{Address: conn.LocalAddr().String()}
	s.Add(records...)
	started := make(chan struct{})
	s.udp = &dns.Server{
		PacketConn: conn, Handler: dns.HandlerFunc(s.serve), NotifyStartedFunc: func() { close(started) },
		MsgAcceptFunc: func(dns.Header) dns.MsgAcceptAction { return dns.MsgAccept },
	}
	go func() { _ = s.udp.ActivateAndServe() }()
	<-started
	return s, nil
}

// Stop ends the server.
func (s *Server) Stop() { _ = s.udp.Shutdown() }

// Add adds lines of a zone file, and panics on a bad one.
func (s *Server) Add(records ...string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, text := range records {
		record, err := dns.NewRR(text)
		if err != nil {
			panic(err)
		}
		s.records = append(s.records, record)
	}
}

// Records returns a name's records, as lines of a zone file.
func (s *Server) Records(name string) (lines []string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, record := range s.records {
		if record.Header().Name == dns.CanonicalName(name) {
			lines = append(lines, record.String())
		}
	}
	return lines
}

// Recursions counts the questions for a name that a caching resolver would have remembered.
func (s *Server) Recursions(name string) int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(slices.DeleteFunc(slices.Clone(s.asked), func(asked string) bool { return asked != dns.CanonicalName(name) }))
}

func (s *Server) serve(w dns.ResponseWriter, request *dns.Msg) {
	s.mu.Lock()
	defer s.mu.Unlock()
	response := new(dns.Msg).SetReply(request)
	response.Authoritative, response.RecursionAvailable = true, true
	if request.Opcode == dns.OpcodeUpdate {
		s.update(request.Ns)
	} else if len(request.Question) == 1 {
		question := request.Question[0]
		if request.RecursionDesired {
			s.asked = append(s.asked, dns.CanonicalName(question.Name))
		}
		s.answer(response, dns.CanonicalName(question.Name), question.Qtype)
	}
	_ = w.WriteMsg(response)
}

func (s *Server) answer(response *dns.Msg, name string, recordType uint16) {
	exists, answered := false, false
	for _, record := range s.records {
		header := record.Header()
		exists = exists || dns.IsSubDomain(name, header.Name)
		if !strings.EqualFold(header.Name, name) {
			continue
		}
		if alias, ok := record.(*dns.CNAME); ok && recordType != dns.TypeCNAME && len(response.Answer) < 10 {
			response.Answer = append(response.Answer, record)
			s.answer(response, alias.Target, recordType)
			return
		}
		if header.Rrtype == recordType {
			response.Answer, answered = append(response.Answer, record), true
		}
	}
	if answered {
		return
	}
	if !exists {
		response.Rcode = dns.RcodeNameError
	}
	// The SOA tells a resolver how long to remember the negative answer.
	for _, record := range s.records {
		if record.Header().Rrtype == dns.TypeSOA && dns.IsSubDomain(record.Header().Name, name) {
			response.Ns = []dns.RR{record}
		}
	}
}

func (s *Server) update(changes []dns.RR) {
	for _, change := range changes {
		header := change.Header()
		class := header.Class
		header.Class = dns.ClassINET
		s.records = slices.DeleteFunc(s.records, func(record dns.RR) bool {
			if class == dns.ClassANY {
				return strings.EqualFold(record.Header().Name, header.Name) && record.Header().Rrtype == header.Rrtype
			}
			return dns.IsDuplicate(record, change)
		})
		if class == dns.ClassINET {
			s.records = append(s.records, change)
		}
	}
}
