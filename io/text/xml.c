// Runs expat, and holds it to limits that it does not have itself.

#include "io/text/xml.h"

#include "io/text/limits.h"

#include <expat.h>
#include <stdlib.h>
#include <string.h>

enum { DEEPEST_NESTING = 256, LONGEST_TAG = 16 << 20, PIECE = 1 << 20 };

int64_t hmp_xml_line(const hmp_xml *xml) { return (int64_t)XML_GetCurrentLineNumber(xml->expat); }

static bool has_failed(const hmp_xml *xml) { return xml->error->status != HMP_OK; }

static void after_handler(hmp_xml *xml) {
    xml->text.count = 0;
    if (has_failed(xml)) XML_StopParser(xml->expat, XML_FALSE);
}

static void on_start(void *data, const char *element, const char **attributes) {
    hmp_xml *xml = data;
    xml->keeps_text = false;
    if (++xml->depth > DEEPEST_NESTING)
        HMP_REFUSE(xml, hmp_xml_line(xml), "elements are nested more than %d deep", DEEPEST_NESTING);
    if (!has_failed(xml)) xml->start(xml, element, attributes);
    after_handler(xml);
}

static void on_text(void *data, const char *text, int length) {
    hmp_xml *xml = data;
    if (!xml->keeps_text || length == 0) return;
    if (xml->text.count + (size_t)length > hmp_text_limit()) {
        HMP_REFUSE(xml, hmp_xml_line(xml), "an element's text is longer than the limit of %zu bytes", hmp_text_limit());
        return after_handler(xml);
    }
    HMP_RESERVE(xml->text, xml->text.count + (size_t)length);
    memcpy(xml->text.items + xml->text.count, text, (size_t)length);
    xml->text.count += (size_t)length;
}

static void on_end(void *data, const char *element) {
    hmp_xml *xml = data;
    HMP_PUSH(xml->text, '\0');
    if (!has_failed(xml)) xml->end(xml, element, (hmp_word){xml->text.items, (int)xml->text.count - 1});
    xml->keeps_text = false;
    xml->depth--;
    after_handler(xml);
}

static int on_external_entity(XML_Parser expat, const char *context, const char *base, const char *system,
                              const char *public) {
    (void)context, (void)base, (void)public;
    hmp_xml *xml = XML_GetUserData(expat);
    HMP_REFUSE(xml, hmp_xml_line(xml), "hmp does not fetch external entities, such as %.80s", system);
    return XML_STATUS_ERROR;
}

static void on_skipped_entity(void *data, const char *name, int is_parameter) {
    hmp_xml *xml = data;
    if (is_parameter) return;
    HMP_REFUSE(xml, hmp_xml_line(xml), "the file does not declare the entity %.80s", name);
    after_handler(xml);
}

static bool start_expat(hmp_xml *xml) {
    xml->expat = XML_ParserCreate(NULL);
    if (!xml->expat) return hmp_fail(xml->error, HMP_FAILED, "no memory to read %s", xml->path);
    XML_SetUserData(xml->expat, xml);
    XML_SetElementHandler(xml->expat, on_start, on_end);
    XML_SetCharacterDataHandler(xml->expat, on_text);
    XML_SetExternalEntityRefHandler(xml->expat, on_external_entity);
    XML_SetSkippedEntityHandler(xml->expat, on_skipped_entity);
    return true;
}

// Expat keeps a tag or a comment until it ends, so its place lags by the length of the one that is open.
bool hmp_xml_feed(hmp_xml *xml, const char *bytes, size_t count, bool is_last) {
    if (!xml->expat && !start_expat(xml)) return false;
    for (size_t piece = 0;; bytes += piece) {
        count -= piece = HMP_MIN(count, PIECE);
        if (XML_Parse(xml->expat, bytes, (int)piece, is_last && count == 0) != XML_STATUS_OK)
            return HMP_REFUSE(xml, hmp_xml_line(xml), "bad XML: %s", XML_ErrorString(XML_GetErrorCode(xml->expat)));
        xml->bytes_fed += (int64_t)piece;
        xml->bytes_parsed = HMP_MAX(xml->bytes_parsed, XML_GetCurrentByteIndex(xml->expat));
        if (xml->bytes_fed - xml->bytes_parsed > LONGEST_TAG)
            return HMP_REFUSE(xml, hmp_xml_line(xml), "a tag or comment is longer than the limit of 16 MiB");
        if (count == 0) return true;
    }
}

void hmp_xml_free(hmp_xml *xml) {
    XML_ParserFree(xml->expat);
    free(xml->text.items);
}
