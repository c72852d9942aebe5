package resolve

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/k8sreach/terraform-provider-k8sreach/internal/endpoint"
)

func TestPodsThatASwitchHasLeft(t *testing.T) {
	const (
		unedited = present
		edited   = present + `, managedFields: [{time: "2026-01-02T12:00:00Z"}]`
		server   = `{image: "shop/app:1", ports: [{containerPort: 8080}]}`
	)
	colored := func(color, containers, metadata string) string {
		return object("v1", "Pod", fmt.Sprintf("%s, labels: {app: web, color: %[1]s}, %s", color, metadata),
			"spec: {containers: ["+containers+"]}, status: {podIP: 10.1.0.9, "+readyStatus+"}")
	}
	selectingColor := func(name, color, metadata string) string {
		return service(name+", "+metadata,
			"type: LoadBalancer, ports: [{name: http, port: 80}], selector: {app: web, color: "+color+"}", ip)
	}
	switched := selectingColor("web", "green", edited)
	blue := colored("blue", server, "")
	split := route("shop.test", "{backendRefs: [{name: web, port: 80}, {name: blue, port: 80}]}", "{name: edge}")

	for name, c := range map[string]struct {
		kind      endpoint.Kind
		objects   []string
		noRollout bool
		allRules  bool
		// age is that of the edit. It is zero where the API server's clock is not known.
		age  time.Duration
		want string
	}{
		"a selector":       {objects: given(switched, blue), want: "Service shop/web"},
		"blue is deleted":  {objects: given(switched, colored("blue", server, "annotations: {}"+deleted)), want: "Service shop/web"},
		"blue has stopped": {objects: given(switched, strings.Replace(blue, "running", "terminated", 1))},
		"never edited":     {objects: given(selectingColor("web", "green", unedited), blue)},
		"not a release":    {objects: given(switched, blue), noRollout: true},
		"a worker":         {objects: given(switched, colored("blue", `{image: "shop/app:1"}`, ""))},
		"another image":    {objects: given(switched, strings.Replace(blue, "shop/app", "shop/admin", 1))},
		"a Job":            {objects: given(switched, colored("blue", server, ownedBy("Job", "migrate")))},
		"a rule's backend": {
			kind:    "Ingress",
			objects: given(ruled("web, "+edited, "shop.test/=web"), selectingColor("web", "green", unedited), blue),
			want:    "Ingress shop/web",
		},
		"a moment ago": {objects: given(switched, blue), age: 5 * time.Second, want: "Service shop/web"},
		"long ago":     {objects: given(switched, blue), age: time.Minute},
		"another rule's Service": {
			kind: "Ingress", allRules: true, want: "Service shop/api",
			objects: given(ruled("web", "shop.test/=web", "shop.test/api=api"),
				selectingColor("web", "blue", unedited), selectingColor("api", "green", edited), blue),
		},
		"a route to both": {
			kind:    "HTTPRoute",
			objects: given(split, gateway("edge", plain, published+programmed), switched, selectingColor("blue", "blue", unedited), blue),
		},
	} {
		objects := slices.Concat(c.objects, given(colored("green", strings.Replace(server, ":1", ":2", 1), "")))
		noon := time.Date(2026, 1, 2, 12, 0, 0, 0, time.UTC)
		site := endpoint.Site{ClockAhead: func() (time.Duration, bool) { return time.Since(noon) - c.age, c.age != 0 }}
		asked := query{Rollout: !c.noRollout, AllRules: c.allRules}
		got := row{objects: objects, query: asked, site: site}.resolve(cmp.Or(c.kind, "Service"))
		if problem := cmp.Or(got.NoAddress, got.NotReady); problem != nil {
			t.Errorf("%s: %s", name, problem.Text)
		}
		var want []OldPod
		if c.want != "" {
			want = []OldPod{{UID: "Pod-blue", Edited: c.want}}
		}
		isSame := func(got, want OldPod) bool {
			return got.UID == want.UID && got.Edited == want.Edited && got.LeftAt.Time.Equal(noon)
		}
		if !slices.EqualFunc(got.OldPods, want, isSame) {
			t.Errorf("%s: got %+v, want %+v", name, got.OldPods, want)
		}
	}
}
