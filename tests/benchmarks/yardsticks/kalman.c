// A yardstick for speed: the textbook constant-velocity Kalman filter and RTS smoother, written for this one model,
// in memory, with full 4x4 covariances. Prints smoothed states per CPU second.
//   cc -O3 -march=native kalman.c -o kalman && ./kalman
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { TRACKS = 2000, STEPS = 1000 };
#define EACH(i) for (int i = 0; i < 4; i++)

typedef struct {
    double mean[4], cov[4][4];
} state;

static state predict(state s, double dt) {
    const double q = 0.25;
    for (int k = 0; k < 2; k++) {
        s.mean[k] += dt * s.mean[k + 2];
        EACH(j) s.cov[k][j] += dt * s.cov[k + 2][j];
        EACH(i) s.cov[i][k] += dt * s.cov[i][k + 2];
    }
    for (int k = 0; k < 2; k++) {
        s.cov[k][k] += q * dt * dt * dt / 3;
        s.cov[k][k + 2] += q * dt * dt / 2;
        s.cov[k + 2][k] += q * dt * dt / 2;
        s.cov[k + 2][k + 2] += q * dt;
    }
    return s;
}

static state update(state s, const double fix[2]) {
    double a = s.cov[0][0] + 9, b = s.cov[0][1], d = s.cov[1][1] + 9, scale = 1 / (a * d - b * b);
    state out = s;
    EACH(i) {
        double k0 = (s.cov[i][0] * d - s.cov[i][1] * b) * scale, k1 = (s.cov[i][1] * a - s.cov[i][0] * b) * scale;
        out.mean[i] += k0 * (fix[0] - s.mean[0]) + k1 * (fix[1] - s.mean[1]);
        EACH(j) out.cov[i][j] -= k0 * s.cov[0][j] + k1 * s.cov[1][j];
    }
    return out;
}

static state smooth(state s, const state *ahead, const state *next, double dt) {
    double left[4][4], gain[4][4], step[4][4] = {0}; // gain is the transposed smoother gain
    EACH(i) EACH(j) left[i][j] = ahead->cov[i][j], gain[i][j] = s.cov[i][j] + (i < 2 ? dt * s.cov[i + 2][j] : 0);
    EACH(p) {
        double scale = 1 / left[p][p];
        EACH(j) left[p][j] *= scale, gain[p][j] *= scale;
        EACH(i) if (i != p) {
            double f = left[i][p];
            EACH(j) left[i][j] -= f * left[p][j], gain[i][j] -= f * gain[p][j];
        }
    }
    EACH(k) EACH(i) s.mean[i] += gain[k][i] * (next->mean[k] - ahead->mean[k]);
    EACH(i) EACH(k) EACH(j) step[i][j] += (next->cov[i][k] - ahead->cov[i][k]) * gain[k][j];
    EACH(i) EACH(k) EACH(j) s.cov[i][j] += gain[k][i] * step[k][j];
    return s;
}

int main(void) {
    static double dt[TRACKS][STEPS], fix[TRACKS][STEPS][2];
    static state track[STEPS], ahead[STEPS];
    for (int a = 0; a < TRACKS; a++)
        for (int t = 0; t < STEPS; t++)
            dt[a][t] = 1 + 9 * drand48(), fix[a][t][0] = drand48(), fix[a][t][1] = drand48();
    double sum = 0;
    clock_t start = clock();
    for (int a = 0; a < TRACKS; a++) {
        state s = {0};
        EACH(i) s.cov[i][i] = 1e4;
        for (int t = 0; t < STEPS; t++) s = track[t] = update(ahead[t] = predict(s, dt[a][t]), fix[a][t]);
        for (int t = STEPS - 2; t >= 0; t--) track[t] = smooth(track[t], &ahead[t + 1], &track[t + 1], dt[a][t + 1]);
        sum += track[0].mean[0] + track[0].cov[0][0];
    }
    printf("%.3g states/s (checksum %.6g)\n", TRACKS * STEPS / ((double)(clock() - start) / CLOCKS_PER_SEC), sum);
}
