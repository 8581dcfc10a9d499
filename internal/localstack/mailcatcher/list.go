package mailcatcher

import (
	"errors"
	"fmt"
	"mime"
	"net/mail"
	"os"
	"path/filepath"
	"strings"
	"time"
)

const extension = ".eml"

// Message describes a caught message.
type Message struct {
	Path     string // of the whole message, which any mail program opens
	Received time.Time
	From     string
	To       []string // every recipient of the envelope
	Subject  string
}

// List returns the messages kept in dir, oldest first. No server need be running.
func List(dir string) ([]Message, error) { return Latest(dir, maxMessages) }

// Latest is List for no more than the last count messages.
func Latest(dir string, count int) ([]Message, error) {
	names, err := messageFiles(dir)
	if err != nil {
		return nil, fmt.Errorf("list caught mail: %w", err)
	}
	var messages []Message
	for _, name := range names[max(0, len(names)-count):] {
		message, err := describe(filepath.Join(dir, name))
		if errors.Is(err, os.ErrNotExist) {
			continue // newer ones pushed it out meanwhile
		} else if err != nil {
			return nil, fmt.Errorf("list caught mail: %w", err)
		}
		messages = append(messages, message)
	}
	return messages, nil
}

func messageFiles(dir string) (names []string, _ error) {
	entries, err := os.ReadDir(dir)
	if err != nil && !errors.Is(err, os.ErrNotExist) {
		return nil, err
	}
	for _, entry := range entries {
		if strings.HasSuffix(entry.Name(), extension) {
			names = append(names, entry.Name())
		}
	}
	return names, nil
}

func describe(path string) (Message, error) {
	file, err := os.Open(path)
	if err != nil {
		return Message{}, err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return Message{}, err
	}
	message := Message{Path: path, Received: info.ModTime()}
	// A message with broken headers is listed without them.
	if parsed, err := mail.ReadMessage(file); err == nil {
		message.From = strings.Trim(parsed.Header.Get("Return-Path"), "<>")
		message.To = parsed.Header["Delivered-To"]
		message.Subject = parsed.Header.Get("Subject")
		if decoded, err := new(mime.WordDecoder).DecodeHeader(message.Subject); err == nil {
			message.Subject = decoded
		}
	}
	return message, nil
}
