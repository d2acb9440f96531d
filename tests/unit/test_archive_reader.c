// Archives as people have them give the right records, or an error that says where and why.

#include "io/text/rows.h"
#include "io/text/time_text.h"
#include "io/tracking/archive_reader.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <cmocka.h>

#define PATH "log.csv"
#define PLAIN "agent,time,x,y\n"
#define GLOBE "agent,time,lon,lat\n"

typedef struct {
    const char *text, *expected;
    hmp_reading_hints hints;
    const hmp_input_kind *kind;
} example;

static int enter_new_folder(void **state) {
    char *folder = strdup(P_tmpdir "/hmp-archive-XXXXXX");
    *state = folder;
    return mkdtemp(folder) ? chdir(folder) : -1;
}

static int remove_folder(void **state) {
    int outcome = unlink(PATH) || rmdir(*state);
    free(*state);
    return outcome;
}

// Each record as "line agent time numbers...;".
static const char *described(const hmp_records *records, hmp_arena *arena) {
    const char *text = "";
    for (size_t i = 0; i < records->count; i++) {
        char time[HMP_TIME_TEXT_SIZE];
        *hmp_print_time(time, records->time[i], records->time_style) = '\0';
        text = hmp_format(arena, "%s%d %s %s", text, (int)records->line[i],
                          hmp_name(&records->names, records->agent[i]), time);
        if (records->other) text = hmp_format(arena, "%s %s", text, hmp_name(&records->names, records->other[i]));
        for (int role = 0; role < HMP_ROLE_COUNT; role++)
            if (records->value[role]) text = hmp_format(arena, "%s %.10g", text, records->value[role][i]);
        text = hmp_format(arena, "%s;", text);
    }
    return text;
}

// The records, or else the error.
static const char *outcome_of(const example *e, hmp_monitor *monitor, hmp_arena *arena) {
    FILE *file = fopen(PATH, "w");
    assert_true(file && fputs(e->text, file) >= 0 && fclose(file) == 0);
    hmp_input input = {.kind = e->kind ? e->kind : &hmp_position_input, .path = PATH};
    hmp_error error = {0};
    if (!hmp_read_input(&hmp_solo, &e->hints, &input, monitor, &error)) {
        assert_int_equal(error.status, HMP_BAD_INPUT);
        return hmp_format(arena, "error: %s", error.message);
    }
    const char *text = described(&input.records, arena);
    hmp_records_free(&input.records);
    return text;
}

// An error need only hold what is expected of it.
static void check(const example *examples, size_t count, bool refused) {
    hmp_arena arena = {0};
    int wrong = 0;
    for (const example *e = examples; e < examples + count; e++) {
        const char *found = outcome_of(e, &(hmp_monitor){0}, &arena);
        if (refused ? strstr(found, "error: ") && strstr(found, e->expected) : strcmp(found, e->expected) == 0)
            continue;
        print_error("%.300s\n  gave     %s\n  expected %s\n", e->text, found, e->expected);
        wrong++;
    }
    hmp_arena_free(&arena);
    assert_int_equal(wrong, 0);
}

static void dialects(void **state) {
    (void)state;
    const example examples[] = {
        {PLAIN "a,1,2.5,3", "2 a 1 2.5 3;"},
        {PLAIN, ""},
        {"\ufeffY;X;Time;Agent\r\n3;2,5;1,25;a\r\n", "2 a 1.25 2.5 3;"},
        {"agent\ttime\tx\ty\ra b\t1\t2,5\t3\r", "2 a b 1 2.5 3;"},
        {"agent|time|x|y\na|1|2|3\n", "2 a 1 2 3;"},
        {"#  agent time\tx  y\n  \"a b\"  1 2   3 \n c 2\t3 4\n", "2 a b 1 2 3;3 c 2 3 4;"},
        {"sep=;\nTime and x y of each agent\n;;;\nDate;2020-01-01\nagent;time;x;y\n\n;;;\na;1;2;3\n", "8 a 1 2 3;"},
        {PLAIN "# a remark\n#7,1,2,3\n\ufeff" PLAIN "b,2,3,4\n", "3 #7 1 2 3;5 b 2 3 4;"},
        {"agent,time,x,y,\n a , 1 , 2 , 3 ,\nb,2,3,4\nc,3,4,5,,\n", "2 a 1 2 3;3 b 2 3 4;4 c 3 4 5;"},
        {"agent,note,time,x,y\n\"a,\"\"b\"\"\",\"x\ny\",\"1\",2,3\n5'11\",,2,3,4\n", "2 a,\"b\" 1 2 3;4 5'11\" 2 3 4;"},
        {"agent,time,x,y,note\na,1,2,3\na,2,2,3\na,3,2,3\na,4,2,3,z\n", "2 a 1 2 3;3 a 2 2 3;4 a 3 2 3;5 a 4 2 3;"},
        {PLAIN "\u00a0a\u00a0,\" 1\",2\u00a0,\"3\"\n\"\",\"\",,\n\"\"\"a\",2,3,4\n", "2 a 1 2 3;4 \"a 2 3 4;"},
        {"A title,,,\n,,,\n1,1,2,3\n", "3 1 1 2 3;", {"agent=1,time=2,x=3,y=4"}},
        {"1.0,-1.0,3,4,5,6,0.5\n", "1 log 1 3 4 5 6 0.5;"},
        {"agent,time\n,-\na,1\n", "3 a 1;", .kind = &hmp_at_input},
        {"#1,1,2,3\n2,2,3,4\n", "1 #1 1 2 3;2 2 2 3 4;", {"agent=1,time=2,x=3,y=4"}},
    };
    check(examples, HMP_COUNT(examples), false);
}

static void columns(void **state) {
    (void)state;
    const example examples[] = {
        {"time,icao24,lat,lon,callsign,lastposupdate\n9,4068e1,1,2,B,8.5\n", "2 4068e1 8.5 2 1;"},
        {"event.id,timestamp,location.long,location.lat,tag.local.identifier,individual.local.identifier\n"
         "7,1,2,3,t,007\n",
         "2 007 1 2 3;"},
        {"# Timestamp,Type of mobile,MMSI,Latitude,Longitude\n01/02/2023 00:00:01,Class A,9,55,12\n",
         "2 9 2023-02-01T00:00:01Z 12 55;"},
        {"INDEX,UTC DATE,UTC TIME,LOCAL DATE,LOCAL TIME,VALID,LATITUDE,N/S,LONGITUDE,E/W\n"
         "1,2020/03/04,23:00:00,2020/03/05,01:00:00,SPS,10.5,S,20.5,W\n",
         "2 log 2020-03-04T23:00:00Z -20.5 -10.5;"},
        {"SealID,t [min],Easting (km),Northing_ft,sigma_cm\ns,1.5,2,10,50\n", "2 s 90 2000 3.048 0.5;"},
        {"id,time,x,y\n,ms,km,m\na,1500,2,3\n", "3 a 1500 2000 3;"},
        {"id,t,x,y,z,lat,lon,accuracy\na,1,0,0,9.8,2,3,4\n", "2 a 1 3 2;"},
        {"wer,wann,a,b\nw,1,2,3\n", "2 w 1 2 3;", {"agent=Wer, time=2, x=a, y=b"}},
        {"id,t,x,y,sd\na,1,2,3,4\n", "2 log 1 2 3;", {"agent=none,sd=none"}},
        {"agent,other,time,dx,dy\na,b,1,2,3\n", "2 a 1 b 2 3;", .kind = &hmp_offset_input},
        {"agent,time,x,y,motion\na,,,,Random walk\nb,1,2,3,\n", "2 a  nan nan 2;3 b 1 2 3 nan;",
         .kind = &hmp_agents_input},
        {"time\n2020-03-04 05:06\n", "2 log 2020-03-04T05:06:00Z;", {"agent=MMSI,time=4"}, &hmp_at_input},
    };
    check(examples, HMP_COUNT(examples), false);
}

static void numbers(void **state) {
    (void)state;
    const example examples[] = {
        {PLAIN "a,1,NA,null\na,,,\n,2,,\na,3,NaN,4\n", "2 a 1 nan nan;3 a  nan nan;5 a 3 nan nan;"},
        {PLAIN "-,-,-,-\nTotal,1,2,3\nNA,2,3,4\n", "3 Total 1 2 3;4 NA 2 3 4;"},
        {"t;lon;lat\n1583334367.125;1,234;2,5\n", "2 log 1583334367.125 1.234 2.5;"},
        {GLOBE "a,1,181,91\na,2,181,10\na,3,360,-90\n", "2 a 1 nan nan;3 a 2 -179 10;4 a 3 0 -90;"},
        {GLOBE "a,1,W 12.5,10°30'36\"S\na,2,1:30E,-0 30\n", "2 a 1 -12.5 -10.51;3 a 2 1.5 -0.5;"},
        {PLAIN "a,1,+2e3,\u22121.5\na,2,\"1,234.5\",12 345\n", "2 a 1 2000 -1.5;3 a 2 1234.5 12345;"},
        {PLAIN "a,1,\"1,234\",1\na,2,\"1,5\",1\n", "2 a 1 1.234 1;3 a 2 1.5 1;"},
        {PLAIN "a,1,\"1,234\",1.5\n", "2 a 1 1234 1.5;", {.decimal = "point"}},
        {"id;t;x;y\na;1;1.234;1.234,5\n", "2 a 1 1234 1234.5;", {.decimal = "comma"}},
    };
    check(examples, HMP_COUNT(examples), false);
}

static void times(void **state) {
    (void)state;
    const example examples[] = {
        {PLAIN "a,1583334367001,0,0\na,2020-03-04,0,0\n",
         "2 a 2020-03-04T15:06:07.001Z 0 0;3 a 2020-03-04T00:00:00Z 0 0;"},
        {PLAIN "a,1583334367000000001,0,0\n", "2 a 1583334367000000001 0 0;"},
        {PLAIN "a,20200304150607,0,0\n", "2 a 2020-03-04T15:06:07Z 0 0;"},
        {PLAIN "a,03/04/2020 0:30+01,0,0\na,13/04/2020,0,0\n",
         "2 a 2020-04-02T23:30:00Z 0 0;3 a 2020-04-13T00:00:00Z 0 0;"},
        {PLAIN "a,3/4/20 1:00 PM,0,0\na,3/13/20,0,0\n", "2 a 2020-03-04T13:00:00Z 0 0;3 a 2020-03-13T00:00:00Z 0 0;"},
        {PLAIN "a,04.04.2020,0,0\n", "2 a 2020-04-04T00:00:00Z 0 0;"},
        {PLAIN "a,03/04/05,0,0\n", "2 a 2003-04-05T00:00:00Z 0 0;", {.dates = "ymd"}},
        {"date (mm/dd/yyyy),time (UTC+2),x,y\n03/04/2020,5:06,0,0\n", "2 log 2020-03-04T03:06:00Z 0 0;"},
        {GLOBE "a,43894.500011574,0,0\n", "2 a 43894.500011574 0 0;", {"time=2"}},
        {PLAIN "a,20200131,0,0\na,20200132,0,0\n", "2 a 20200131 0 0;3 a 20200132 0 0;"},
        {"date,x,y\n20200304,0,0\n", "2 log 2020-03-04T00:00:00Z 0 0;"},
    };
    check(examples, HMP_COUNT(examples), false);
}

static void zones(void **state) {
    (void)state;
    const example taken[] = {
        {"time,timezone,x,y\n2020-03-04 05:06,+02:00,0,0\n2020-03-04 05:06,-5.5,0,0\n2020-03-04 05:06,CEST,0,0\n",
         "2 log 2020-03-04T03:06:00Z 0 0;3 log 2020-03-04T10:36:00Z 0 0;4 log 2020-03-04T03:06:00Z 0 0;"},
        {"date,time,tz,x,y\n13/04/2020,5:06,-0130,0,0\n", "2 log 2020-04-13T06:36:00Z 0 0;"},
        {"time,UTC offset (min),x,y\n2020-03-04 05:06,120,0,0\n", "2 log 2020-03-04T03:06:00Z 0 0;"},
        {"time,tz,x,y\n2020-03-04 05:06Z,Asia/Tokyo,0,0\n7,JST,0,0\n",
         "2 log 2020-03-04T05:06:00Z 0 0;3 log 1970-01-01T00:00:07Z 0 0;"},
        {"time (-05:00),x,y\n2020-03-04 05:06,0,0\n", "2 log 2020-03-04T10:06:00Z 0 0;"},
        {"time_utc,tz,x,y\n2020-03-04 05:06,JST,0,0\n", "2 log 2020-03-04T05:06:00Z 0 0;"},
        {"time,tz,x,y\n2020-03-04 05:06,,0,0\n", "2 log 2020-03-04T05:06:00Z 0 0;"},
        {"time,tz,x,y\n2020-03-04 05:06,JST,0,0\n", "2 log 2020-03-04T05:06:00Z 0 0;", {"timezone=none"}},
        {"time,tz,x,y\n2020-01-04 05:06,America/Chicago,0,0\n2020-07-04 05:06,America/Chicago,0,0\n2020-07-04 "
         "05:06,Japan,0,0\n",
         "2 log 2020-01-04T11:06:00Z 0 0;3 log 2020-07-04T10:06:00Z 0 0;4 log 2020-07-03T20:06:00Z 0 0;"},
        {"time,x,y\n2090-07-04 05:06:07.5 Europe/Berlin,0,0\n2020-11-01T01:30-06:00[America/Chicago],0,0\n",
         "2 log 2090-07-04T03:06:07.5Z 0 0;3 log 2020-11-01T07:30:00Z 0 0;"},
        {"date (Asia/Kolkata),time,x,y\n2020-03-04,06:00,0,0\n",
         "2 log 2020-03-04T00:30:00Z 0 0;",
         {.timezone = "JST"}},
        {"time_utc,x,y\n2020-03-04 05:06,0,0\n", "2 log 2020-03-04T05:06:00Z 0 0;", {.timezone = "Asia/Tokyo"}},
        {"time,x,y\n11/01/2020 01:30,0,0\n01/07/2020,0,0\n13/01/2020,0,0\n7,0,0\n",
         "2 log 2020-01-11T07:30:00Z 0 0;3 log 2020-07-01T05:00:00Z 0 0;4 log 2020-01-13T06:00:00Z 0 0;5 log "
         "1970-01-01T00:00:07Z 0 0;",
         {.timezone = "America/Chicago"}},
        {"t,easting,northing,zone\n1,2,3,33T\n2,2,3,33U\n", "2 log 1 2 3;3 log 2 2 3;"},
        {"t,x,y,zone\n1,2,3,1\n2,2,3,2\n", "2 log 1 2 3;3 log 2 2 3;"},
    };
    const example refused[] = {
        {"time,tz,x,y\n2020-03-04 05:06,Europe/Bonn,0,0\n", "column 2 (tz): \"Europe/Bonn\" is not a zone such as"},
        {"time,tz,x,y\n2020-03-04 05:06,localtime,0,0\n", "is not a zone"},
        {"time,x,y\n2020-03-04 05:06 Europe/Bonn,0,0\n", "is not a time"},
        {"time,tz,x,y\n2020-11-01 01:30,America/Chicago,0,0\n",
         "line 2, column 1 (time): \"2020-11-01 01:30\" came twice, since the clocks went back; write its offset after "
         "it: -05:00 as before the change, or -06:00"},
        {"time (America/Chicago),x,y\n2020-03-08 02:30,0,0\n", "never came"},
        {"time,x,y\n11/01/2020 01:30,0,0\n11/13/2020,0,0\n",
         "line 2, column 1 (time): the clocks changed",
         {.timezone = "America/Chicago"}},
        {"time,x,y\n43904.5,0,0\n", "a spreadsheet's count of days", {.is_beside_dates = true}},
        {"time,tz,x,y\n2020-03-04 05:06,-120,0,0\n", "\"-120\" is not a zone"},
        {"time,tz,x,y\n2020-03-04 05:06,,0,0\n2020-03-04 05:07,1,0,0\n", "line 2, column 2 (tz): the row has no zone"},
        {"t,easting,northing,zone\n1,2,3,33T\n2,2,3,32T\n",
         "line 3, column 4 (zone): this is in UTM zone 32, and line 2"},
    };
    check(taken, HMP_COUNT(taken), false);
    check(refused, HMP_COUNT(refused), true);
}

static void guesses_about_agents(void **state) {
    (void)state;
    const example taken[] = {
        {"mode,t,x,y\nwalk,0,0,0\nrun,1,2,0\nwalk,2,3,0\nrun,3,5,0\n",
         "2 log 0 0 0;3 log 1 2 0;4 log 2 3 0;5 log 3 5 0;"},
        {"height_above_ellipsoid,t,x,y\n7,0,0,0\n", "2 log 0 0 0;"},
        {"leg,t,x,y\n1,0,0,0\n1,1,1,0\n2,2,2,0\n2,3,3,0\n", "2 log 0 0 0;3 log 1 1 0;4 log 2 2 0;5 log 3 3 0;"},
        {"Tier,t,x,y\na,0,0,0\nb,0,9,0\na,1,1,0\nb,1,8,0\n",
         "2 log 0 0 0;3 log 0 9 0;4 log 1 1 0;5 log 1 8 0;",
         {"agent=none"}},
    };
    const example refused[] = {
        {"sats,Tier,t,x,y\n7,a,0,0,0\n7,b,1,90,0\n8,a,2,1,0\n8,b,3,91,0\n",
         "line 1, column 2 (Tier): the fixes look like"},
        {"Tier,t,x,y\na,0,0,0\na,1,9,0\nb,0,0,1\nb,1,9,1\n", "--columns agent=1"},
        {"Tier,t,x,y\na,0,0,0\na,1,1,0\nb,5,90,1\nb,6,91,1\n", "several agents"},
        {"0 7 0 0\n0 8 9 0\n1 7 1 0\n1 8 8 0\n", "line 1, column 2: the fixes look", {"time=1,x=3,y=4"}},
        {"id,t,x,y\n1,1,0,0\n2,2,0,0\n3,3,0,0\n4,4,0,0\n5,5,0,0\n6,6,0,0\n7,7,0,0\n8,8,0,0\n", "this numbers the rows"},
        {PLAIN "2.35E+08,1,2,3\n", "\"2.35E+08\" is a name that a spreadsheet has rounded"},
    };
    check(taken, HMP_COUNT(taken), false);
    check(refused, HMP_COUNT(refused), true);
}

static void faults_of_layout(void **state) {
    (void)state;
    const example examples[] = {
        {"\n\n", "log.csv is empty"},
        {"1 2 3 4\n2 3 4 5\n", "no header to say which column is the time; give the columns by position"},
        {"id,t,x,east2\n", "line 1: found no column for the y or latitude among id, t, x, east2"},
        {"Date,Heure,x,y\n2020-03-04,05:06,1,2\n", "column 2 (Heure): this may be the rest of the time in column 1"},
        {"date,hour,x,y\n2020-03-04,5,1,2\n", "join them in one column"},
        {"date,time,half,x,y\n2020-03-04,5:06,PM,1,2\n", "column 3 (half): this may be the rest"},
        {"{\"type\": \"FeatureCollection\"}\n", "this looks like XML or JSON"},
        {"secs,nsecs,x,y\n7,500,1,2\n", "column 2 (nsecs): this may be the rest"},
        {"id,t,lon\n", "found no column for the latitude"},
        {"id,t,x,X,y\n", "column 4 (X): this or column 3 (x) could be the x; choose with --columns x=3 or x=4"},
        {"a,1,2,3\n" PLAIN "a,2,2,3\n", "line 1: there is data above the header on line 2"},
        {PLAIN, "--columns has time=when, but the columns are agent, time, x, y", {"time=when"}},
        {PLAIN, "there are only 4 columns", {"time=5"}},
        {PLAIN, "that column has another role", {"x=3,y=3"}},
        {PLAIN, "\"colour=1\" is not ROLE=NAME", {"colour=1"}},
        {PLAIN "a,1,2,3\na,2,3\n", "line 3, column 4 (y): the row has 3 fields, but the header has 4"},
        {PLAIN "a,1,2,5,3\n", "line 2, column 5: the row has 5 fields"},
        {PLAIN "a,1,2,3\na,\"2,3,4\na,3,4,5\n", "line 3, column 2 (time): a quote is opened and never closed"},
        {PLAIN "\"a,1,2,3\n\"b\",2,3,4\n", "line 2, column 1 (agent): a quote is not closed"},
    };
    check(examples, HMP_COUNT(examples), true);
}

static void faults_of_value(void **state) {
    (void)state;
    const example examples[] = {
        {PLAIN "a,1,2 m,3\n", "log.csv, line 2, column 3 (x): \"2 m\" is not a number"},
        {PLAIN "a,1,2,1e999\n", "column 4 (y): \"1e999\" is not a finite number"},
        {PLAIN "a,,2,3\n", "column 2 (time): the row has no time"},
        {PLAIN ",1,2,3\n", "column 1 (agent): the row has no agent"},
        {"t,x,y,sd\n1,2,3,-1\n", "\"-1\" is negative"},
        {"t,x,y,sd\n1,2,3,inf\n", "\"inf\" is not a finite number"},
        {GLOBE "a,1,10,91\n", "\"91\" is not a latitude"},
        {GLOBE "a,1,10N,10E\n", "\"10N\" is not a number"},
        {"t,lat,N/S,lon,E/W\n1,-10,N,10,E\n", "column 3 (N/S): \"N\" is not the letter"},
        {PLAIN "a,1,\"1,234\",3\n", "line 2, column 3 (x): the comma could mark decimals or thousands"},
        {"t;x;y\n1;1,5;1\n2;1.234;1\n3;z;1\n",
         "line 3, column 2 (x): the point may mark thousands, since line 2 has a comma"},
        {PLAIN "a,1,1.5,3\n", "is not a number with the mark that --decimal gives", {.decimal = "comma"}},
        {PLAIN "a,04/04/2020,0,0\na,03/04/2020,0,0\n", "line 3, column 2 (time): the date is ambiguous"},
        {PLAIN "a,13/04/2020,0,0\na,04/14/2020,0,0\n", "line 3, column 2 (time): this date cannot be day first"},
        {PLAIN "a,13/04/2020,0,0\n", "is not a date in the order that --dates gives", {.dates = "mdy"}},
        {PLAIN "a,1583334367,0,0\na,1583334367000,0,0\n", "line 3, column 2 (time): by its size this time is in milli"},
        {GLOBE "a,43894.5,0,0\na,43894.500011574,0,0\n",
         "line 3, column 2 (time): the times look like a spreadsheet's"},
        {"DateTime,x,y\n43894,0,0\n", "\"43894\" is not a date"},
        {PLAIN "a,1,2,3\na,2,3,4\nTotal,3,5,7\n",
         "line 4, column 1 (agent): the last row looks like a spreadsheet's totals"},
        {"agent,motion\na,fast\n", "\"fast\" is not static, random_walk or", .kind = &hmp_agents_input},
        {PLAIN "a,20200131,0,0\na,20200201,0,0\n", "line 2, column 2 (time): the times look like dates with no"},
        {PLAIN "a,2020013123,0,0\n", "the times look like dates with no"},
        {PLAIN "a,1.58333E+12,0,0\n", "numbers that a spreadsheet has rounded"},
        {PLAIN "a,5e9,0,0\n", "is outside the times that hmp can hold"},
        {PLAIN "a,12:30:00,0,0\n", "has no date"},
        {"date,x,y\n43894.5,0,0\n", "\"43894.5\" is not a date"},
        {"date,time,x,y\n2020-03-04,930,0,0\n", "\"930\" is not a time of day"},
    };
    check(examples, HMP_COUNT(examples), true);
}

static void an_endless_row_is_refused(void **state) {
    (void)state;
    hmp_arena arena = {0};
    const example examples[] = {
        {hmp_format(&arena, PLAIN "a,1,2,3\n%*s", 3 * HMP_LONGEST_ROW, "a"),
         "line 3, column 1 (agent): the row is longer"},
        {hmp_format(&arena, PLAIN "a,\"1\n%*s", 3 * HMP_LONGEST_ROW, "a"),
         "line 2, column 2 (time): the row is longer"},
    };
    check(examples, HMP_COUNT(examples), true);
    hmp_arena_free(&arena);
}

typedef struct {
    hmp_monitor monitor;
    const char *notes;
    hmp_arena arena;
} notebook;

static void write_down(hmp_monitor *monitor, const char *line) {
    notebook *book = (notebook *)monitor;
    book->notes = hmp_format(&book->arena, "%s%s\n", book->notes, line);
}

static void notes_say_what_was_inferred(void **state) {
    (void)state;
    const example examples[] = {
        {PLAIN "a,1,2,3\n", ""},
        {"MMSI,time,x (km),y\n1,13/04/2020,2,3\n",
         "log.csv: agent = MMSI, time = time, x = x (km) in kilometres, y = y\nlog.csv: dates are day first\n"},
        {"tint,time,x,y\na,1583334367000,2,3\n", "log.csv: all rows are one agent, unless --columns agent=NAME says "
                                                 "otherwise\nlog.csv: times are Unix milliseconds\n"},
    };
    for (size_t i = 0; i < HMP_COUNT(examples); i++) {
        notebook book = {{.note = write_down}, ""};
        outcome_of(&examples[i], &book.monitor, &book.arena);
        assert_string_equal(book.notes, examples[i].expected);
        hmp_arena_free(&book.arena);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(dialects),
        cmocka_unit_test(columns),
        cmocka_unit_test(numbers),
        cmocka_unit_test(times),
        cmocka_unit_test(zones),
        cmocka_unit_test(guesses_about_agents),
        cmocka_unit_test(faults_of_layout),
        cmocka_unit_test(faults_of_value),
        cmocka_unit_test(an_endless_row_is_refused),
        cmocka_unit_test(notes_say_what_was_inferred),
    };
    return cmocka_run_group_tests(tests, enter_new_folder, remove_folder);
}
