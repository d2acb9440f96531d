// XML as calls for the start and end of each element. Nothing outside the file is ever fetched.
#pragma once

#include "base/error.h"
#include "base/memory.h"
#include "io/text/tokens.h"

// Set the first four, and end with hmp_xml_free. A handler stops the parsing by failing with `error`.
typedef struct hmp_xml hmp_xml;
struct hmp_xml {
    const char *path;
    hmp_error *error;
    // Attributes are pairs of name and value, ended by NULL. `text` is what followed the last tag, and ends in a NUL.
    void (*start)(hmp_xml *xml, const char *element, const char **attributes);
    void (*end)(hmp_xml *xml, const char *element, hmp_word text);

    int depth;       // of the element at hand; the root's is 1
    bool keeps_text; // a handler sets this for the text up to the next tag; all other text is empty

    struct XML_ParserStruct *expat;
    HMP_LIST(char) text;
    int64_t bytes_fed, bytes_parsed;
};

// Parses the next piece of the document.
bool hmp_xml_feed(hmp_xml *xml, const char *bytes, size_t count, bool is_last);
int64_t hmp_xml_line(const hmp_xml *xml);
void hmp_xml_free(hmp_xml *xml);
