package postroom_test

import (
	"context"
	"fmt"
	"log"
	"strings"

	"github.com/postroom-io/postroom"
)

func ExampleJSON() {
	splitter, err := postroom.NewSplitter(nil, postroom.SplitOptions{JSON: &postroom.JSON{Root: "Order", Items: "/orders"}})
	if err != nil {
		log.Fatal(err)
	}
	input := strings.NewReader(`{"orders": [{"total": 12.50}, {"tag": ["a", "b"]}]}`)
	for document, err := range splitter.Split(context.Background(), input) {
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(string(document.Body))
	}
	// Output:
	// <Order><total>12.50</total></Order>
	// <Order><tag>a</tag><tag>b</tag></Order>
}
