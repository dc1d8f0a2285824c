package main

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"errors"
	"time"
)

type member struct {
	name    string
	mode    int64
	content []byte
}

// pack returns a compressed tar archive that records no owner and no real time, so that equal members give equal bytes.
func pack(members ...member) ([]byte, error) {
	var packed bytes.Buffer
	compressor := gzip.NewWriter(&packed)
	archive := tar.NewWriter(compressor)
	// GNU tar warns about the zero time.
	modified := time.Date(2000, time.January, 1, 0, 0, 0, 0, time.UTC)
	for _, m := range members {
		if err := archive.WriteHeader(&tar.Header{Name: m.name, Mode: m.mode, Size: int64(len(m.content)), ModTime: modified}); err != nil {
			return nil, err
		}
		if _, err := archive.Write(m.content); err != nil {
			return nil, err
		}
	}
	err := errors.Join(archive.Close(), compressor.Close())
	return packed.Bytes(), err
}
