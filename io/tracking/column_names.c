// The names and units that columns go by.

#include "io/tracking/column_names.h"

#include "io/text/value_text.h"
#include "model/scene/scene.h"

#include <ctype.h>
#include <float.h>
#include <math.h>
#include <string.h>

#define KNOT (1852 / 3600.0)

static double motion_of(const char *word) {
    hmp_motion motion = hmp_motion_named(word);
    return motion == HMP_MOTION_UNSTATED || motion == HMP_MOTION_ADAPTIVE ? NAN : (double)motion;
}

static double truth_of(const char *word) {
    bool truth = false;
    return hmp_truth_value.parse(word, &truth) ? (double)truth : NAN;
}

// The sd on each axis, in metres: as Argos states it for classes 3 to 1, and roughly as trials find it for the rest.
static double argos_sd(const char *word) {
    static const char classes[] = "G3210ABZ";
    static const double sds[] = {50, 250, 500, 1500, 4000, 3000, 6000, 20000};
    const char *found = word[0] && !word[1] ? strchr(classes, toupper((unsigned char)word[0])) : NULL;
    return found ? sds[found - classes] : NAN;
}

const hmp_column_kind hmp_column_kinds[] = {
    {"agent", HMP_ROLE_AGENT, HMP_TEXT,
     .aliases = "agent agentid mmsi icao24 icao icaoaddress hexident hex individuallocalidentifier individualid "
                "individual animalid animal birdid deployid deploymentid trackid trajectoryid trajid flightid vesselid "
                "shipid ssvid vehicleid targetid pedestrianid personid userid deviceid id taglocalidentifier tagid ptt "
                "pttid platformid platformidno platform tag collarid collar track trajectory vessel ship vehicle "
                "aircraft bird robot person user subject device target object entity imei imo *id *identifier callsign "
                "flight registration name vesselname shipname animalname trackname boat car bus truck taxi train drone "
                "uav bot "
                "asset tracker node particle fish pedestrian player participant who"},
    {"other", HMP_ROLE_OTHER, HMP_TEXT, .aliases = "other otheragent otherid agent2 id2"},
    {"time", HMP_ROLE_TIME, HMP_INSTANT,
     .aliases = "lastposupdate timeposition positiontime positiontimestamp fixtime gpsfixtime timestamp basedatetime "
                "datetime dateandtime utcdatetime gmtdatetime gpsdatetime acquisitiontime utctime gmttime time t ts "
                "gpstime unixtime epochtime epoch unix utc gmt locdate locationdate recordedat *timestamp *datetime "
                "localtime timeofday elapsedtime elapsed seconds secs frame scan"},
    {"longitude", HMP_ROLE_X, HMP_ANGLE, -180, 360,
     "longitude lon long lng locationlong locationlon decimallongitude gpslongitude gpslon gpslong longdd londd "
     "*longitude *lon *lng"},
    {"latitude", HMP_ROLE_Y, HMP_ANGLE, -90, 90,
     "latitude lat locationlat decimallatitude gpslatitude gpslat latdd *latitude *lat"},
    {"x", HMP_ROLE_X, HMP_LENGTH, -DBL_MAX, DBL_MAX,
     "x easting eastings utmeasting utmx xutm utme east posx xpos positionx xposition xcoord xcoordinate coordx px "
     "locationx"},
    {"y", HMP_ROLE_Y, HMP_LENGTH, -DBL_MAX, DBL_MAX,
     "y northing northings utmnorthing utmy yutm utmn north posy ypos positiony yposition ycoord ycoordinate coordy py "
     "locationy"},
    {"sd", HMP_ROLE_SD, HMP_LENGTH, 0, DBL_MAX,
     "sd sigma std stdev stddev standarddeviation positionsd positionsigma positionstd possd possigma posstd sdxy "
     "sigmaxy"},
    {"dx", HMP_ROLE_DX, HMP_LENGTH, -DBL_MAX, DBL_MAX, "dx deltax offsetx xoffset"},
    {"dy", HMP_ROLE_DY, HMP_LENGTH, -DBL_MAX, DBL_MAX, "dy deltay offsety yoffset"},
    {"vx", HMP_ROLE_VX, HMP_SPEED, -DBL_MAX, DBL_MAX, "vx velocityx xvelocity velx"},
    {"vy", HMP_ROLE_VY, HMP_SPEED, -DBL_MAX, DBL_MAX, "vy velocityy yvelocity vely"},
    {"velocity_sd", HMP_ROLE_VELOCITY_SD, HMP_SPEED, 0, DBL_MAX, "velocitysd velocitysigma velocitystd"},
    {"motion", HMP_ROLE_MOTION, HMP_CHOICE, .aliases = "motion motionmodel", motion_of,
     "static, random_walk or constant_velocity"},
    {"priority", HMP_ROLE_PRIORITY, HMP_PURE_NUMBER, 0, FLT_MAX, "priority"},
    {"detector", HMP_ROLE_DETECTOR, HMP_CHOICE, .aliases = "detector hasdetector", truth_of, "true or false"},
    {"range", HMP_ROLE_RANGE, HMP_LENGTH, -DBL_MAX, DBL_MAX, "range distance dist"}, // noise can make one negative
    {"x1", HMP_ROLE_X1, HMP_LENGTH, -DBL_MAX, DBL_MAX, "x1 startx xstart fromx"},
    {"y1", HMP_ROLE_Y1, HMP_LENGTH, -DBL_MAX, DBL_MAX, "y1 starty ystart fromy"},
    {"x2", HMP_ROLE_X2, HMP_LENGTH, -DBL_MAX, DBL_MAX, "x2 endx xend tox"},
    {"y2", HMP_ROLE_Y2, HMP_LENGTH, -DBL_MAX, DBL_MAX, "y2 endy yend toy"},
    {"width", HMP_ROLE_WIDTH, HMP_PURE_NUMBER, 0, DBL_MAX, "width w bbwidth boxwidth"},
    {"height", HMP_ROLE_HEIGHT, HMP_PURE_NUMBER, -DBL_MAX, DBL_MAX, "height h bbheight boxheight"},
    {"score", HMP_ROLE_SCORE, HMP_PURE_NUMBER, -DBL_MAX, DBL_MAX, "score confidence conf"},
    {"speed", HMP_ROLE_SPEED, HMP_SPEED, 0, FLT_MAX, "sog speedoverground groundspeed gs speed gpsspeed velocity spd"},
    {"forward_speed", HMP_ROLE_FORWARD_SPEED, HMP_SPEED, -FLT_MAX, FLT_MAX,
     "forwardspeed forwardvelocity linearvelocity v speed velocity"},
    {"turn_rate", HMP_ROLE_TURN_RATE, HMP_ROTATION, -DBL_MAX, DBL_MAX, "turnrate yawrate angularvelocity omega"},
    {"turn", HMP_ROLE_TURN, HMP_ROTATION, -DBL_MAX, DBL_MAX, "turn dtheta dheading dyaw deltaheading"},
    {"bearing", HMP_ROLE_BEARING, HMP_ROTATION, -DBL_MAX, DBL_MAX, "bearing"},
    {"course", HMP_ROLE_COURSE, HMP_ANGLE, 0, 360,
     "cog courseoverground course truetrack trackangle groundtrack track bearing heading direction"},
    {"accuracy", HMP_ROLE_ACCURACY, HMP_LENGTH, 0, 1e9,
     "horizontalaccuracy eobshorizontalaccuracyestimate locationerrornumerical errorradius argoserrorradius accuracy "
     "gpsaccuracy locationaccuracy hacc eph ehpe horizontalerror"},
    {"hdop", HMP_ROLE_HDOP, HMP_PURE_NUMBER, 0, 99, "hdop gpshdop dop gpsdop pdop gpspdop"},
    {"argos_class", HMP_ROLE_ARGOS_CLASS, HMP_CHOICE,
     .aliases = "argosclass argoslc lc locationclass locclass locationquality locquality quality", argos_sd,
     "3, 2, 1, 0, A, B, Z or G"},
    {"semi_major", HMP_ROLE_SEMI_MAJOR, HMP_LENGTH, 0, 1e9,
     "semimajor errorsemimajoraxis argossemimajor semimajoraxis smaj"},
    {"semi_minor", HMP_ROLE_SEMI_MINOR, HMP_LENGTH, 0, 1e9,
     "semiminor errorsemiminoraxis argossemiminor semiminoraxis smin"},
    {"orientation", HMP_ROLE_ORIENTATION, HMP_ANGLE, -360, 360,
     "errorellipseorientation argosorientation ellipseorientation eor orientation"},
    {"date", HMP_SLOT_DATE, HMP_INSTANT, .aliases = "utcdate gmtdate date gpsdate fixdate localdate"},
    {"timezone", HMP_SLOT_TIME_ZONE, HMP_INSTANT,
     .aliases = "utcoffset gmtoffset tzoffset timezoneoffset timezone tz timezonename tzname"},
    {"utm_zone", HMP_SLOT_UTM_ZONE, HMP_TEXT, .aliases = "utmzone zonenumber zone"},
    {"east_west", HMP_SLOT_EAST_WEST, HMP_TEXT,
     .aliases = "eastwest ew we eorw londir longdir lonhem lonhemisphere longitudedirection longitudehemisphere"},
    {"north_south", HMP_SLOT_NORTH_SOUTH, HMP_TEXT,
     .aliases = "northsouth ns nors latdir lathem lathemisphere latitudedirection latitudehemisphere"},
    {0}};

const char hmp_false_friends[] = "event row record point fix message msg location loc obs study sensor object fid oid "
                                 "gid uuid guid valid grid geoid humid segment sample frame flat start "
                                 "end eobsstart update created import upload origin dest";

const char hmp_false_endings[] =
    "ellipsoid spheroid geoid centroid android valid grid hybrid fluid liquid solid rapid epsilon gallon";

const hmp_column_kind hmp_time_piece = {
    .aliases = "hour hours hr hh minute minutes millisecond milliseconds usec usecs nsec nsecs nanosec nanoseconds"};

const hmp_column_kind hmp_part_of_track = {.aliases = "source provider status mode activity segment lap leg day place"};

const hmp_unit hmp_units[] = {
    {NULL, HMP_LENGTH, 1, "m meter meters metre metres"},
    {"kilometres", HMP_LENGTH, 1000, "km kilometer kilometers kilometre kilometres"},
    {"centimetres", HMP_LENGTH, 0.01, "cm centimeters centimetres"},
    {"millimetres", HMP_LENGTH, 0.001, "mm millimeters millimetres"},
    {"micrometres", HMP_LENGTH, 1e-6, "um micron microns"},
    {"inches", HMP_LENGTH, 0.0254, "in inch inches"},
    {"feet", HMP_LENGTH, 0.3048, "ft feet foot"},
    {"yards", HMP_LENGTH, 0.9144, "yd yds yards"},
    {"miles", HMP_LENGTH, 1609.344, "mi miles"},
    {"nautical miles", HMP_LENGTH, 1852, "nmi nauticalmiles"},
    {NULL, HMP_SPEED, 1, "ms mps"},
    {"km/h", HMP_SPEED, 1 / 3.6, "kmh kph"},
    {"knots", HMP_SPEED, KNOT, "kn kt kts knots"},
    {"miles an hour", HMP_SPEED, 0.44704, "mph"},
    {NULL, HMP_ANGLE, 1,
     "deg degree degrees dd decimal decimaldegrees degreesnorth degreeseast degn dege n e ns ew wgs84"},
    {"degrees west", HMP_ANGLE, -1, "w west degw degreeswest"},
    {"degrees south", HMP_ANGLE, -1, "s south degs degreessouth"},
    {"radians", HMP_ANGLE, 180 / M_PI, "rad radians"},
    {"1e-7 degrees", HMP_ANGLE, 1e-7, "e7"},
    {NULL, HMP_ROTATION, 1, "rad radians rads"},
    {"degrees", HMP_ROTATION, M_PI / 180, "deg degree degrees degs dps"},
    {NULL, HMP_INSTANT, 0, "utc gmt z iso iso8601 unix epoch posix local"}, // which say nothing of a number's unit
    {NULL, HMP_INSTANT, 1e9, "s sec secs second seconds"},
    {"milliseconds", HMP_INSTANT, 1e6, "ms msec millis milliseconds"},
    {"microseconds", HMP_INSTANT, 1e3, "us usec micros microseconds"},
    {"nanoseconds", HMP_INSTANT, 1, "ns nsec nanos nanoseconds"},
    {"minutes", HMP_INSTANT, 60e9, "min mins minutes"},
    {"hours", HMP_INSTANT, 3600e9, "h hr hrs hours"},
    {"days", HMP_INSTANT, 86400e9, "d days"},
    {0}};

const hmp_doubtful_remark hmp_doubtful_remarks[] = {
    {HMP_LENGTH, "deg", "degrees are no length; call the columns longitude and latitude"},
    {HMP_LENGTH, "nm", "nm has two meanings; write nmi for nautical miles"},
    {HMP_INSTANT, "cst cdt ist bst africa america asia atlantic australia europe pacific",
     "this zone is unknown or has several meanings; write one such as (UTC-6) or (America/Chicago)"},
    {HMP_INSTANT, "millisecondssince minutessince hourssince dayssince weeks years",
     "write the unit alone, from nanoseconds to days, as in (hours)"},
    {0}};

const hmp_convention hmp_conventions[] = {
    // AIS has its greatest values for "unknown". MarineCadastre's courses from 204.8 on have wrapped round.
    {"basedatetime", HMP_ROLE_COURSE, 1, 360, 409.6},
    {"mmsi cog", HMP_ROLE_COURSE, 1, 360},
    {"mmsi sog", HMP_ROLE_SPEED, KNOT, 102.3},
    {"hexident hex gs", HMP_ROLE_SPEED, KNOT, NAN}, // ADS-B receivers
    {0}};

const hmp_date_clue hmp_date_clues[] = {
    {"ddmmyy", HMP_DMY},
    {"mmddyy", HMP_MDY},
    {"yymmdd", HMP_YMD},
    {"typeofmobile", HMP_DMY}, // the Danish Maritime Authority's AIS, whose files each hold one day
    {0}};
