package box

import "context"

// Switch is a state that an operator gave to a port, a group or a location.
type Switch struct {
	Kind, Name, State string
	// Configured is what the configuration said at the time. The switch holds
	// until that is edited.
	Configured string
}

// Switches returns them all.
func (s *Store) Switches(ctx context.Context) ([]Switch, error) {
	var w Switch
	return collect(s.read(ctx).query("SELECT kind, name, state, configured FROM switch ORDER BY kind, name"),
		&w, &w.Kind, &w.Name, &w.State, &w.Configured)
}

// SetSwitch stores a switch together with its audit entry.
func (s *Store) SetSwitch(ctx context.Context, w Switch, a Audit) error {
	a.ID = 0
	return s.write(ctx, func(t *tx) error {
		err := t.run(`INSERT INTO switch (kind, name, state, configured) VALUES (?, ?, ?, ?)
			ON CONFLICT (kind, name) DO UPDATE SET state = excluded.state, configured = excluded.configured`, w.Kind, w.Name, w.State, w.Configured)
		if err != nil {
			return err
		}
		return t.record(&a)
	})
}

// ClearSwitch removes a switch, unless it has been set to something else since.
func (s *Store) ClearSwitch(ctx context.Context, w Switch) error {
	return s.write(ctx, func(t *tx) error {
		return t.run("DELETE FROM switch WHERE kind = ? AND name = ? AND state = ? AND configured = ?", w.Kind, w.Name, w.State, w.Configured)
	})
}
