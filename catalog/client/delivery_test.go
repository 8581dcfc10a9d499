package client_test

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"testing"

	"sluice/catalog/api"
	"sluice/catalog/client"
	"sluice/internal/access"
	"sluice/internal/fault"
	"sluice/internal/option"
	"sluice/internal/outbox/outboxtest"
	"sluice/internal/sink/webhook"
	"sluice/internal/stacktest"
	"sluice/internal/store"
)

func TestMain(m *testing.M) { stacktest.Main(m) }

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// serve returns clients of the API for the administrator and for a user with no grants.
func serve(t *testing.T, catalog *store.Store) (admin, stranger *client.Client) {
	authorizer, err := access.New(t.Context(), catalog)
	must(t, err)
	token := access.NewToken()
	must(t, authorizer.Bootstrap(t.Context(), token))
	gate, err := access.NewGate(catalog, access.OIDC{})
	must(t, err)
	service := &api.Server{Store: catalog, Access: authorizer, Gate: gate, SecretKeyFile: filepath.Join(t.TempDir(), "secret.key")}
	server := httptest.NewServer(service.Handler())
	t.Cleanup(server.Close)
	admin = client.New(server.URL, token)
	issued, err := admin.AddUser(t.Context(), api.NewUser{Name: "stranger"})
	must(t, err)
	return admin, client.New(server.URL, issued.Secret)
}

func TestDeliveries_AreTheOwnersToListResendAndDiscard(t *testing.T) {
	ctx := t.Context()
	refusing := httptest.NewServer(http.NotFoundHandler())
	defer refusing.Close()
	rig := outboxtest.New(t, webhook.Kind, option.Values{"url": refusing.URL, "connections": "1"})
	rig.Commit("SELECT 9007199254740993 + range AS n FROM range(3)")
	rig.Drain(rig.Dispatcher(), store.DeliveryCounts{Parked: 3})
	admin, stranger := serve(t, rig.Store)

	listed, err := admin.Deliveries(ctx, "shop", "parked")
	must(t, err)
	if listed.Rows.Parked != 3 || len(listed.List) != 3 || string(listed.List[0].Row) != `{"n":9007199254740993}` {
		t.Fatalf("listed %+v", listed)
	}
	first, parked := api.DeliveryChoice{IDs: []int64{listed.List[0].ID}}, api.DeliveryChoice{State: store.DeliveryParked}

	_, listErr := stranger.Deliveries(ctx, "shop", "")
	_, resendErr := stranger.ResendDeliveries(ctx, "shop", first)
	_, discardErr := stranger.DiscardDeliveries(ctx, "shop", first)
	_, unknownErr := admin.ResendDeliveries(ctx, "shop", api.DeliveryChoice{IDs: []int64{999}})
	for i, err := range []error{listErr, resendErr, discardErr, unknownErr} {
		if !errors.Is(err, store.ErrNotFound) {
			t.Errorf("request %d: %v", i, err)
		}
	}
	for _, vague := range []api.DeliveryChoice{{}, {State: "all"}} {
		if _, err := admin.DiscardDeliveries(ctx, "shop", vague); fault.ClassOf(err) != fault.User {
			t.Errorf("discarding %+v: %v", vague, err)
		}
	}

	if resent, err := admin.ResendDeliveries(ctx, "shop", first); err != nil || resent.Rows != 1 {
		t.Errorf("resent %+v, %v", resent, err)
	}
	if discarded, err := admin.DiscardDeliveries(ctx, "shop", parked); err != nil || discarded.Rows != 2 {
		t.Errorf("discarded %+v, %v", discarded, err)
	}
	rig.Await(store.DeliveryCounts{Waiting: 1})
}
