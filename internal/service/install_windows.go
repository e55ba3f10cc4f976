package service

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"time"
	"unsafe"

	"golang.org/x/sys/windows"
	"golang.org/x/sys/windows/svc"
	"golang.org/x/sys/windows/svc/eventlog"
	"golang.org/x/sys/windows/svc/mgr"
)

const (
	// trial is the argument of a service's first start, which it reports only once it has succeeded.
	trial = "trial"
	// longestWait is for a start or a stop. A start may have a store to migrate.
	longestWait = 5 * time.Minute
)

// title is a service's name for people, and the source of its events.
func title(name string) string { return "Postroom (" + name + ")" }

// UseSystemVariables replaces this process's variables with those that a service starts with.
func UseSystemVariables() error {
	variables, err := windows.Token(0).Environ(false)
	if err != nil {
		return fmt.Errorf("reading the system's variables: %w", err)
	}
	os.Clearenv()
	for _, variable := range variables {
		if name, value, _ := strings.Cut(variable, "="); name != "" {
			err = errors.Join(err, os.Setenv(name, value))
		}
	}
	return err
}

// Install creates a service that starts with Windows, and starts it. One that does not start is removed again.
func Install(d Definition) error {
	manager, err := connect()
	if err != nil {
		return err
	}
	defer manager.Disconnect() //nolint:errcheck // it only closes a handle
	account := cmp.Or(d.Account, `NT SERVICE\`+d.Name)
	s, err := manager.CreateService(d.Name, d.Program, mgr.Config{
		DisplayName: title(d.Name), Description: "Receives, routes and sends the messages of " + d.Dir,
		StartType: mgr.StartAutomatic, ServiceStartName: account, Password: d.Password,
	}, d.Args...)
	if errors.Is(err, windows.ERROR_SERVICE_EXISTS) {
		return fmt.Errorf("there is already a service %s; uninstall it, or choose another --name", d.Name)
	} else if err != nil {
		return fmt.Errorf("creating the service %s for %s: %w", d.Name, account, err)
	}
	defer s.Close()
	if err = prepare(d, account); err == nil {
		err = start(s, account)
	}
	if err != nil {
		return errors.Join(fmt.Errorf("the service was not installed: %w", err), remove(s))
	}
	return nil
}

func prepare(d Definition, account string) error {
	_ = eventlog.Remove(title(d.Name)) // one that did not start leaves it, so that its events can be read
	if err := eventlog.InstallAsEventCreate(title(d.Name), eventlog.Info|eventlog.Warning|eventlog.Error); err != nil {
		return fmt.Errorf("registering with the event log: %w", err)
	}
	if d.Account != "" {
		return nil
	}
	err := grant(d.Dir, account+":(OI)(CI)M")
	for _, file := range append(d.Files, d.Program) {
		err = errors.Join(err, grant(file, account+":RX"))
	}
	return err
}

func grant(path, rights string) error {
	if output, err := exec.Command("icacls", path, "/grant", rights, "/q").CombinedOutput(); err != nil {
		return fmt.Errorf("granting %s on %s: %w: %s", rights, path, err, output)
	}
	return nil
}

// start has the service restarted after a failure, once it has shown that it can run.
func start(s *mgr.Service, account string) error {
	if err := s.Start(trial); errors.Is(err, windows.ERROR_SERVICE_LOGON_FAILED) {
		return fmt.Errorf(`%s cannot log on; check its password, and give it the right "Log on as a service"`, account)
	} else if err != nil {
		return fmt.Errorf("starting it: %w; the Event Viewer's Application log may say why", err)
	}
	if err := await(s, svc.Running); err != nil {
		return err
	}
	// Windows repeats the last action for every later failure.
	return s.SetRecoveryActions([]mgr.RecoveryAction{{Type: mgr.ServiceRestart, Delay: 10 * time.Second}}, uint32(time.Hour.Seconds()))
}

// Uninstall stops a service, and removes it.
func Uninstall(name string) error {
	manager, err := connect()
	if err != nil {
		return err
	}
	defer manager.Disconnect() //nolint:errcheck // it only closes a handle
	s, err := manager.OpenService(name)
	if errors.Is(err, windows.ERROR_SERVICE_DOES_NOT_EXIST) {
		return fmt.Errorf("there is no service %s; give the --name that it was installed with", name)
	} else if err != nil {
		return fmt.Errorf("the service %s: %w", name, err)
	}
	defer s.Close()
	if shown, err := displayName(s); err != nil || !strings.EqualFold(shown, title(name)) {
		return cmp.Or(err, fmt.Errorf("the service %s was not installed by Postroom, and is left alone", name))
	}
	if err := remove(s); err != nil {
		return err
	}
	return eventlog.Remove(title(name))
}

// displayName is there because mgr's Config also asks for settings that Wine lacks, and fails with ERROR_INVALID_LEVEL.
func displayName(s *mgr.Service) (string, error) {
	size := uint32(8 << 10) // the most that the call can need
	c := (*windows.QUERY_SERVICE_CONFIG)(unsafe.Pointer(&make([]byte, size)[0]))
	err := windows.QueryServiceConfig(s.Handle, c, size, &size)
	return windows.UTF16PtrToString(c.DisplayName), err
}

func remove(s *mgr.Service) error {
	_, _ = s.Control(svc.Stop) // it fails where the service has stopped, or is stopping
	if err := await(s, svc.Stopped); err != nil {
		return err
	}
	return s.Delete()
}

func connect() (*mgr.Mgr, error) {
	manager, err := mgr.Connect()
	if errors.Is(err, windows.ERROR_ACCESS_DENIED) {
		err = errors.New("only an administrator may do this; open the prompt with \"Run as administrator\"")
	}
	return manager, err
}

// await waits for the service to be in a state, or to stop.
func await(s *mgr.Service, wanted svc.State) error {
	for deadline := time.Now().Add(longestWait); time.Now().Before(deadline); time.Sleep(100 * time.Millisecond) {
		switch status, err := s.Query(); {
		case err != nil || status.State == wanted:
			return err
		case status.State == svc.Stopped:
			return errors.New("it could not start; the Event Viewer's Application log says why")
		}
	}
	return errors.New("the service does not answer; see the Event Viewer's Application log")
}
