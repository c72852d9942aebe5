package provider

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"reflect"
	"strings"
	"testing"

	"github.com/hashicorp/terraform-plugin-framework/providerserver"
	"github.com/hashicorp/terraform-plugin-go/tfprotov6"
	"github.com/hashicorp/terraform-plugin-go/tftypes"

	"github.com/k8sreach/terraform-provider-k8sreach/internal/spec"
)

func TestServerRefreshesAsTheFrameworkDoes(t *testing.T) {
	applied := createWait(t, serveAPI(t, publishing("203.0.113.1")))
	request := &tfprotov6.ReadResourceRequest{
		TypeName:     "k8sreach_wait",
		CurrentState: applied.NewState,
		Private:      applied.Private,
	}
	forbidden := func(response http.ResponseWriter, _ *http.Request) { response.WriteHeader(http.StatusForbidden) }

	for name, c := range map[string]struct {
		api        http.HandlerFunc
		staysReady bool
		warns      bool
	}{
		"unchanged": {api: publishing("203.0.113.1"), staysReady: true},
		"moved":     {api: publishing("203.0.113.2")},
		"deleted":   {api: servingService("")},
		"forbidden": {api: forbidden, staysReady: true, warns: true},
	} {
		t.Run(name, func(t *testing.T) {
			host := serveAPI(t, c.api)
			refresh := func(server tfprotov6.ProviderServer) *tfprotov6.ReadResourceResponse {
				configure(t, server, host)
				response, err := server.ReadResource(t.Context(), request)
				if err != nil {
					t.Fatal(err)
				}
				return response
			}
			got := refresh(newServer("test"))
			want := refresh(providerserver.NewProtocol6(New("test"))())
			if !reflect.DeepEqual(got, want) {
				t.Errorf("got %+v, and the framework %+v", got, want)
			}
			state, err := got.NewState.Unmarshal(waitType())
			if err != nil {
				t.Fatal(err)
			}
			if isReady := spec.OutputReady.In(valuesOf(state)).IsTrue(); isReady != c.staysReady {
				t.Errorf("ready is %t", isReady)
			}
			if warns := len(got.Diagnostics) > 0; warns != c.warns {
				t.Errorf("the diagnostics are %+v", got.Diagnostics)
			}
		})
	}
}

// createWait applies a wait that ends at the address, so nothing is dialled.
func createWait(t *testing.T, host string) *tfprotov6.ApplyResourceChangeResponse {
	server := newServer("test")
	configure(t, server, host)
	config := dynamicValue(t, written(t, storedArguments+"until: address"))
	none := dynamicValue(t, tftypes.NewValue(waitType(), nil))
	plan, err := server.PlanResourceChange(t.Context(), &tfprotov6.PlanResourceChangeRequest{
		TypeName:         "k8sreach_wait",
		Config:           config,
		PriorState:       none,
		ProposedNewState: config,
	})
	if err != nil {
		t.Fatal(err)
	}
	applied, err := server.ApplyResourceChange(t.Context(), &tfprotov6.ApplyResourceChangeRequest{
		TypeName:     "k8sreach_wait",
		Config:       config,
		PriorState:   none,
		PlannedState: plan.PlannedState,
	})
	if err != nil {
		t.Fatal(err)
	}
	for _, diagnostic := range applied.Diagnostics {
		t.Fatal(diagnostic)
	}
	return applied
}

func configure(t *testing.T, server tfprotov6.ProviderServer, host string) {
	schemas, err := server.GetProviderSchema(t.Context(), &tfprotov6.GetProviderSchemaRequest{})
	if err != nil {
		t.Fatal(err)
	}
	settings := tfprotov6.RawState{JSON: fmt.Appendf(nil, `{"host": %q, "exec": []}`, host)}
	config, err := settings.Unmarshal(schemas.Provider.ValueType())
	if err != nil {
		t.Fatal(err)
	}
	response, err := server.ConfigureProvider(t.Context(), &tfprotov6.ConfigureProviderRequest{Config: dynamicValue(t, config)})
	if err != nil {
		t.Fatal(err)
	}
	for _, diagnostic := range response.Diagnostics {
		t.Fatal(diagnostic)
	}
}

func serveAPI(t *testing.T, api http.HandlerFunc) string {
	server := httptest.NewServer(api)
	t.Cleanup(func() {
		// A watch stays open for as long as its client does.
		server.CloseClientConnections()
		server.Close()
	})
	return server.URL
}

func publishing(ip string) http.HandlerFunc {
	return servingService(fmt.Sprintf(`{
		"metadata": {"namespace": "default", "name": "web", "uid": "1"},
		"spec": {"type": "LoadBalancer", "ports": [{"name": "http", "port": 80, "protocol": "TCP"}]},
		"status": {"loadBalancer": {"ingress": [{"ip": %q}]}}
	}`, ip))
}

// servingService is an API server that holds this Service and nothing else.
func servingService(service string) http.HandlerFunc {
	return func(response http.ResponseWriter, request *http.Request) {
		switch {
		case request.URL.Query().Has("watch"):
			<-request.Context().Done()
		case strings.HasSuffix(request.URL.Path, "/services"):
			_, _ = fmt.Fprintf(response, `{"kind": "ServiceList", "items": [%s]}`, service)
		default:
			_, _ = fmt.Fprint(response, `{"kind": "List", "items": []}`)
		}
	}
}
