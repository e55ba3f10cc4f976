package postroom_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"strings"

	"github.com/postroom-io/postroom"
)

func ExampleSplitter_Split() {
	schemas, err := postroom.LoadSchemas("testdata/orders")
	if err != nil {
		log.Fatal(err)
	}
	splitter, err := postroom.NewSplitter(schemas, postroom.SplitOptions{Validate: true})
	if err != nil {
		log.Fatal(err)
	}
	input := strings.NewReader(`<Batch>
	  <Sender>Harbour</Sender>
	  <Orders><Order><Total>12.50</Total></Order><Order><Total>8</Total></Order></Orders>
	</Batch>`)
	for document, err := range splitter.Split(context.Background(), input) {
		if err != nil {
			log.Fatal(err)
		}
		sender, _ := document.Property("Sender")
		fmt.Println(document.Sequence, sender, string(document.Body))
	}
	// Output:
	// 1 Harbour <Order><Total>12.50</Total></Order>
	// 2 Harbour <Order><Total>8</Total></Order>
}

func ExampleSplitter_Split_recoverable() {
	schemas, err := postroom.LoadSchemas("testdata/orders")
	if err != nil {
		log.Fatal(err)
	}
	splitter, err := postroom.NewSplitter(schemas, postroom.SplitOptions{Recoverable: true})
	if err != nil {
		log.Fatal(err)
	}
	input := strings.NewReader(`<Batch><Orders><Memo/><Order><Total>8</Total></Order></Orders></Batch>`)
	for document, err := range splitter.Split(context.Background(), input) {
		failure, isFailure := errors.AsType[*postroom.Failure](err)
		switch {
		case err == nil:
			fmt.Println("good:", string(document.Body))
		case isFailure && document.Sequence > 0:
			fmt.Println("bad:", string(document.Body), failure.Code, failure.Path)
		default:
			log.Fatal(err)
		}
	}
	// Output:
	// bad: <Memo/> unknown-type /Batch/Orders/Memo[1]
	// good: <Order><Total>8</Total></Order>
}

func ExampleSplitter_Split_withoutSchemas() {
	splitter, err := postroom.NewSplitter(nil, postroom.SplitOptions{Body: "/feed"})
	if err != nil {
		log.Fatal(err)
	}
	input := strings.NewReader(`<feed xmlns="urn:news"><entry id="1"/><entry id="2"/></feed>`)
	for document, err := range splitter.Split(context.Background(), input) {
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(document.Type, string(document.Body))
	}
	// Output:
	// urn:news#entry <entry id="1" xmlns="urn:news"/>
	// urn:news#entry <entry id="2" xmlns="urn:news"/>
}
