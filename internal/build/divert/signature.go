package divert

import (
	"crypto/sha256"
	"debug/macho"
	"encoding/binary"
	"errors"
	"io"
)

// signature is the offset of a Mach-O file's ad hoc code signature, or 0 if it has none.
// It is a hash of each page, and macOS on arm64 kills a program whose page differs from it.
type signature int64

func signatureOf(file *macho.File) signature {
	const codeSignature = 0x1d // LC_CODE_SIGNATURE
	for _, load := range file.Loads {
		if raw := load.Raw(); file.ByteOrder.Uint32(raw) == codeSignature {
			return signature(file.ByteOrder.Uint32(raw[8:]))
		}
	}
	return 0
}

// codeDirectory is the start of the part of a signature that holds the hashes.
type codeDirectory struct {
	Magic, Length, Version, Flags             uint32
	HashOffset, IdentOffset                   uint32
	SpecialSlots, CodeSlots, CodeLimit        uint32
	HashSize, HashType, Platform, PageSizeLog uint8
}

// directory returns the code directory and its offset in the file.
func (s signature) directory(file io.ReaderAt) (directory codeDirectory, offset int64, err error) {
	read := func(offset int64, into any) error {
		return binary.Read(io.NewSectionReader(file, offset, int64(binary.Size(into))), binary.BigEndian, into)
	}
	var index struct{ Magic, Length, Count, FirstType, FirstOffset uint32 }
	if err := read(int64(s), &index); err != nil {
		return directory, 0, err
	}
	offset = int64(s) + int64(index.FirstOffset)
	const directoryMagic, sha256Type = 0xfade0c02, 2
	if err = read(offset, &directory); err == nil && (directory.Magic != directoryMagic || directory.HashType != sha256Type) {
		err = errors.New("the program's code signature is of an unknown kind")
	}
	return directory, offset, err
}

// rehash returns the edits that make the signature true of the file once it has been edited.
func (s signature) rehash(file io.ReaderAt, edited []edit) ([]edit, error) {
	if s == 0 {
		return nil, nil
	}
	directory, offset, err := s.directory(file)
	if err != nil {
		return nil, err
	}
	var hashes []edit
	page := make([]byte, 1<<directory.PageSizeLog)
	// Functions are aligned, so no jump spans two pages.
	for _, e := range edited {
		number := e.offset >> directory.PageSizeLog
		if _, err := file.ReadAt(page, number<<directory.PageSizeLog); err != nil {
			return nil, err
		}
		for _, other := range edited {
			if other.offset>>directory.PageSizeLog == number {
				copy(page[other.offset%int64(len(page)):], other.data)
			}
		}
		hash := sha256.Sum256(page)
		hashes = append(hashes, edit{offset + int64(directory.HashOffset) + number*sha256.Size, hash[:]})
	}
	return hashes, nil
}
