package bulb

import (
	"encoding/json"
	"net/http"
	"sync"
)

const fullWatts = 60

type simulator struct {
	mu    sync.Mutex
	bulbs map[string]State
}

// NewSimulator returns a bulb service that keeps its bulbs in memory.
func NewSimulator() http.Handler {
	s := &simulator{bulbs: map[string]State{}}
	routes := http.NewServeMux()
	routes.HandleFunc("GET /bulbs/{$}", s.list)
	routes.HandleFunc("PUT /bulbs/{id...}", s.set)
	routes.HandleFunc("DELETE /bulbs/{id...}", s.remove)
	return routes
}

func (s *simulator) list(w http.ResponseWriter, _ *http.Request) {
	s.mu.Lock()
	defer s.mu.Unlock()
	_ = json.NewEncoder(w).Encode(s.bulbs)
}

func (s *simulator) set(w http.ResponseWriter, r *http.Request) {
	var state State
	if err := json.NewDecoder(r.Body).Decode(&state); err != nil || state.Brightness < 0 || state.Brightness > 100 {
		http.Error(w, `want {"brightness": 0 to 100}`, http.StatusBadRequest)
		return
	}
	state.Watts = fullWatts * state.Brightness / 100

	s.mu.Lock()
	defer s.mu.Unlock()
	s.bulbs[r.PathValue("id")] = state
	_ = json.NewEncoder(w).Encode(state)
}

func (s *simulator) remove(w http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.bulbs, r.PathValue("id"))
	w.WriteHeader(http.StatusNoContent)
}
