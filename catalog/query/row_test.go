package query

import (
	"encoding/json"
	"reflect"
	"testing"
)

func TestValues_SplitsARow(t *testing.T) {
	got, err := Values(Row(`[null,true,false,-1.50,"","null","a,]\"\\","\u00e9\n",[1,"]"],{"k":[null]}]`))
	want := []any{nil, true, false, json.Number("-1.50"), "", "null", `a,]"\`, "é\n", json.RawMessage(`[1,"]"]`), json.RawMessage(`{"k":[null]}`)}
	if err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %#v, %v", got, err)
	}
	for _, broken := range []string{"", "5", "[1", `["\x"]`} {
		if got, err := Values(Row(broken)); err == nil {
			t.Errorf("%q gave %v", broken, got)
		}
	}
}
