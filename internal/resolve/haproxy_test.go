package resolve

import "testing"

func TestHAProxyIngressTCPService(t *testing.T) {
	const port = `@tcp-service-port: "5432"`
	const backend = "{service: {name: db, port: {number: 5432}}}"
	const fallback = "defaultBackend: " + backend
	rule := func(path string) string {
		return "rules: [{host: db.test, http: {paths: [{path: " + path + ", pathType: Prefix, backend: " + backend + "}]}}]"
	}
	withPorts := byHAIngress.writing("{ip: 203.0.113.7, ports: [{port: 80, protocol: TCP}]}")
	check(t, "Ingress", map[string]row{
		"plain":          {objects: byHAIngress.serving(port, fallback), want: "load_balancer tcp://203.0.113.7:5432"},
		"ends TLS":       {objects: byHAIngress.serving(port, fallback+", tls: [{secretName: db}]"), want: "load_balancer tls://203.0.113.7:5432"},
		"by SNI":         {objects: byHAIngress.serving(port, rule("/")), want: "load_balancer tls://db.test:5432 at 203.0.113.7"},
		"a path":         {objects: byHAIngress.serving(port, rule("/db")), want: "final: the Ingress has no rule that a URL can match"},
		"a database":     {objects: byHAIngress.serving(port, fallback), query: query{Scheme: "postgres"}, want: "load_balancer postgres://203.0.113.7:5432"},
		"a status's 80":  {objects: withPorts.serving(port, fallback), want: "load_balancer tcp://203.0.113.7:5432"},
		"its backend":    {objects: byHAIngress.serving(port, fallback), query: query{MinBackends: 1}, want: "pending: the backend Service shop/db does not exist"},
		"another's port": {objects: byNginx.serving(`haproxy-ingress.github.io/tcp-service-port: "5432"`, fallback), want: "load_balancer http://203.0.113.7"},
	})
}
