package controller

import (
	"net/http"
	"slices"
	"strings"
)

// plainAtTLSPort are the words in which servers refuse plain HTTP at a TLS port.
var plainAtTLSPort = []string{
	"HTTP request was sent to HTTPS port",            // nginx
	"HTTP request to an HTTPS server",                // Go
	"speaking plain HTTP to an SSL-enabled server",   // Apache httpd
	"This combination of host and port requires TLS", // Tomcat
}

// unreadableRequest starts the pages of proxies that could not parse a request.
var unreadableRequest = []string{
	"<html>\r\n<head><title>400 Bad Request</title></head>\r\n<body>\r\n<center><h1>400 Bad " +
		"Request</h1></center>", // nginx
	"<html><body><h1>400 Bad request</h1>\nYour browser sent an invalid request.", // HAProxy
	"400 Bad Request", // Go
}

// incompatibleProtocol is an ALB's status for a request in another HTTP version than its target group takes.
const incompatibleProtocol = 464

// RefusesPlainHTTP returns the words by which a server says that it got plain HTTP at a TLS port, if the page has them.
func (page Page) RefusesPlainHTTP(status int) string {
	i := slices.IndexFunc(plainAtTLSPort, func(phrase string) bool { return strings.Contains(page.Body, phrase) })
	if status != http.StatusBadRequest || i < 0 {
		return ""
	}
	return plainAtTLSPort[i]
}

// CouldNotParse reports whether the page is a proxy's stock answer to a request that it could not read.
func (page Page) CouldNotParse(status int) bool {
	return status == http.StatusBadRequest && hasAnyPrefix(page.Body, unreadableRequest)
}

// RefusesHTTPVersion reports whether a balancer says that its targets take another version of HTTP.
func (page Page) RefusesHTTPVersion(status int) bool {
	return status == incompatibleProtocol && strings.HasPrefix(page.Header.Get("Server"), "awselb/")
}

// certificateDemands are the words in which proxies ask for a client certificate after the handshake.
var certificateDemands = []string{
	"No required SSL certificate was sent", // nginx
	"The SSL certificate error",            // nginx, for one that it does not accept
}

// HAProxy Ingress passes on the statuses that nginx uses inside for the same two cases.
const (
	invalidCertificate = 495
	missingCertificate = 496
)

// DemandsCertificate reports whether a proxy says that it wants a client certificate, or another one.
func (page Page) DemandsCertificate(status int) bool {
	isOnPage := func(phrase string) bool { return strings.Contains(page.Body, phrase) }
	says := slices.ContainsFunc(certificateDemands, isOnPage)
	return status == invalidCertificate || status == missingCertificate || (status == http.StatusBadRequest && says)
}
