package ops

import (
	"os"
	"path/filepath"
	"time"

	"golang.org/x/sync/singleflight"

	"github.com/postroom-io/postroom/internal/config"
)

const (
	mostWaitingFiles = 1000
	// folderPatience keeps a share that hangs from holding up the status.
	folderPatience = 2 * time.Second
)

// listings lets no more than one reading hang on each folder.
var listings singleflight.Group

// waitingFiles counts what a location would take from a folder of this machine, if it were working.
func waitingFiles(l *config.Location) int {
	endpoint, takes := l.Traits.Endpoint, l.Traits.Takes
	if endpoint.Server != "" || endpoint.Folder == "" || takes == nil {
		return 0
	}
	counted := listings.DoChan(filepath.Join(endpoint.Folder, endpoint.Names), func() (any, error) { return countFiles(endpoint.Folder, takes), nil })
	select {
	case result := <-counted:
		return result.Val.(int)
	case <-time.After(folderPatience):
		return 0
	}
}

// countFiles finds none in a folder that cannot be read, which only a working location must mind.
func countFiles(path string, takes func(name string) bool) (n int) {
	folder, err := os.Open(path)
	if err != nil {
		return 0
	}
	defer folder.Close()
	entries, _ := folder.ReadDir(10 * mostWaitingFiles)
	for _, entry := range entries {
		if !entry.IsDir() && takes(entry.Name()) {
			n++
		}
	}
	return min(n, mostWaitingFiles)
}
