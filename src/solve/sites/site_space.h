// The coordinates that a site is fitted in: the terms of its rows or, for factors on a difference, that difference.
#pragma once

#include "solve/sites/sites.h"

// A Gaussian on a few coordinates.
typedef struct {
    double *mean;
    double *covariance; // [size][size]
} hmp_dense_gaussian;

// A belief on `size` components, as full matrices.
hmp_dense_gaussian hmp_unpack_belief(const double *belief, int size, hmp_arena *arena);

// Whether next to nothing is known of some component.
bool hmp_is_vague(const double *belief, int size);

// The site's belief. A coordinate of which nothing is known gets a very wide one. Returns how many of those there are.
int hmp_belief_in_space(hmp_site site, hmp_dense_gaussian *belief, hmp_arena *arena);
// The terms that a factor of this kind reads of the point of linearisation.
void hmp_gather_point(const hmp_sites *sites, const hmp_factor_kind *kind, hmp_scope scope, double *terms);
// The point of linearisation, if the sites have one. Otherwise it does nothing.
void hmp_point_in_space(hmp_site site, double *point, hmp_arena *arena);
// Moves the point of linearisation, if there is one, to these terms of a site's rows.
void hmp_scatter_point(hmp_site site, const double *terms);

// Row `row` of the site, as a stored row on its coordinates.
void hmp_read_site_row(hmp_site site, int row, double *in_space);
void hmp_write_site_row(hmp_site site, int row, const double *in_space);
// The same row on all the terms of its factors, with coefficients of 0 on a pinned variable.
void hmp_widen_site_row(hmp_site site, int row, double *on_terms);

// One of a site's factors, as a function of the site's coordinates.
typedef struct {
    hmp_factor factor;
    int *coordinate; // of each term, or HMP_NONE if it is fixed
    double *fixed;   // of each term: its value if it is fixed, and otherwise 0
} hmp_site_member;

hmp_site_member hmp_member_of(hmp_site site, hmp_index member, hmp_arena *arena);

// Turns a row on a member's terms into one on `size` coordinates.
void hmp_row_in_space(const hmp_site_member *member, const double *row, int size, double *in_space);
